"""A download outlives its run, however that ends, and `status` tells how far it is."""

import asyncio
import base64
import json
import os
import signal
import subprocess
import time

import pytest

from crawler.model import Ending, State
from tests.gate.test_broken_downloads import DATA, OTHER, leftovers, serve, whole_copies
from tests.support.files import File, noise
from tests.support.web import ANY, page
from tests.warc.test_crawled_files import assert_valid, records

LARGE = noise(12_000_000)


def wait_for(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def has_saved(web, size):
    return list(web.job.glob("partial/*.json")) and [
        each for each in web.open().status().downloads if each.size == size
    ]


async def stopped_midway(web, file, **settings):
    site = serve(web, file)
    summary = await web.crawl(site, max_bytes="1MB", **settings)
    assert (summary.ending, summary.exit_status, web.row(site, "/file").state) == (Ending.MAX_BYTES, 0, State.QUEUED)
    return site


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_the_next_run_goes_on_after_a_signal(web, how):
    site = serve(web, file := File(DATA, drops_after=1_500_000, stalls=True))
    with subprocess.Popen(web.command("crawl", site), stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: has_saved(web, 1_500_000))
            assert f"Downloading {site.url('/file')}: 1.5 MB of 2 MB" in web.run("status", web.job).stdout
        finally:
            process.send_signal(how)
    assert f"Waiting to go on with {site.url('/file')}: 1.5 MB of 2 MB" in web.run("status", web.job).stdout
    listed = json.loads(web.run("status", web.job, "--json").stdout)["downloads"]
    assert listed == [{"url": site.url("/file"), "size": 1_500_000, "total": 2_000_000, "is_active": False}]
    assert web.run("resume", web.job).returncode == 0
    assert (whole_copies(web, site), leftovers(web), web.open().status().downloads) == ([DATA], [], [])
    assert file.sent < 1.01 * len(DATA)
    assert web.run("audit", web.job).returncode == 0
    assert_valid(web.job)


def test_status_also_names_a_download_that_cannot_be_resumed_while_it_lasts(web):
    site = serve(web, File(DATA, {}, drops_after=500_000, stalls=True, states_length=False))
    with subprocess.Popen(web.command("crawl", site), stderr=subprocess.DEVNULL) as process:
        try:
            [download] = wait_for(lambda: has_saved(web, 500_000))
        finally:
            process.kill()
    assert (download.total, download.is_active, web.open().status().downloads) == (None, True, [])


async def test_max_bytes_stops_within_a_file_and_each_run_adds_to_it(web):
    site = await stopped_midway(web, file := File(LARGE))
    sizes = [web.open().status().downloads[0].size]
    while (summary := await web.resume()).progress.queued:
        sizes.append(web.open().status().downloads[0].size)
        assert 1_000_000 <= summary.progress.run.bytes < 3_000_000
        assert summary.progress.run.bytes == pytest.approx(sizes[-1] - sizes[-2], abs=5000)
    assert (whole_copies(web, site), file.starts.count(0), leftovers(web)) == ([LARGE], 1, [])
    assert len(sizes) > 3
    assert sum(each.kind == "request" for each in records(web.job)) == len(site.hits)


async def test_max_time_keeps_what_a_silent_server_has_sent(web):
    site = serve(web, file := File(DATA, drops_after=1_500_000, stalls=True))
    crawl = asyncio.ensure_future(web.crawl(site, max_time="1h"))
    await asyncio.to_thread(wait_for, lambda: has_saved(web, 1_500_000))
    web.clock.skipped += 3600
    assert (await crawl).ending is Ending.MAX_TIME
    await web.resume()
    assert (whole_copies(web, site), file.starts.count(0)) == ([DATA], 1)


async def test_a_stopped_download_keeps_its_place_in_the_queue(web):
    site = web.site({"/": page("/a", "/b"), "/a": File(LARGE), "/b": File(LARGE)})
    await web.crawl(site, max_bytes="1MB")
    await web.resume()
    assert site.paths == ["/", "/a", "/a"]


@pytest.mark.parametrize(
    "options", [{"headers": {}}, {"headers": {}, "states_length": False}, {"takes_ranges": False}], ids=str
)
async def test_a_file_that_fits_in_no_run_is_given_up_with_the_reason(web, options):
    site = serve(web, File(LARGE, **options))
    runs = [await web.crawl(site, max_bytes="2MB"), await web.resume(), await web.resume()]
    row = web.row(site, "/file")
    assert (row.state, runs[-1].progress.is_finished, leftovers(web)) == (State.TOO_LARGE, True, [])
    assert "--max-bytes" in row.reason
    await web.update(max_bytes="none")
    assert whole_copies(web, site) == [LARGE]


async def test_files_that_cannot_be_resumed_but_fit_in_a_run_are_let_end(web):
    sites = [serve(web, File(noise(2_000_000, seed), {})) for seed in range(2)]
    await web.crawl(*sites, max_bytes="2.5MB")
    assert [web.row(site, "/file").state for site in sites] == [State.FETCHED] * 2


async def test_a_run_that_ends_between_the_last_byte_and_the_commit_keeps_the_bytes(web, monkeypatch):
    site = await stopped_midway(web, file := File(LARGE))
    with monkeypatch.context() as patch:
        patch.setattr("crawler.warc.files.WarcFile.flush", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await web.resume(max_bytes="none")
    await web.resume()
    assert whole_copies(web, site) == [LARGE]
    assert file.starts[-1] > len(LARGE) - 5000


@pytest.mark.parametrize(
    ("pattern", "harm", "goes_on"),
    [
        ("*.body", lambda path: path.write_bytes(path.read_bytes() + bytes(20_000_000)), True),
        ("*.body", lambda path: os.truncate(path, 1000), False),
        ("*.body", lambda path: path.unlink(), False),
        ("*.json", lambda path: path.write_bytes(b"\0" * 100), False),
        ("*", lambda path: os.utime(path, (0, 0)), False),
    ],
    ids=["unsynced bytes", "a short file", "no file", "a damaged note", "stale"],
)
async def test_what_is_on_disk_is_trusted_only_as_far_as_it_holds(web, pattern, harm, goes_on):
    site = await stopped_midway(web, file := File(LARGE))
    for path in (web.job / "partial").glob(pattern):
        harm(path)
    await web.resume(max_bytes="none")
    assert (whole_copies(web, site), bool(file.starts[1]), leftovers(web)) == ([LARGE], goes_on, [])
    assert_valid(web.job)


async def test_a_file_that_changed_between_runs_is_fetched_anew(web):
    site = await stopped_midway(web, file := File(LARGE))
    file.data, file.headers = OTHER, {"ETag": '"2"'}
    await web.resume(max_bytes="none")
    assert (whole_copies(web, site), leftovers(web)) == ([OTHER], [])


async def test_the_bytes_of_a_url_that_is_no_longer_wanted_are_removed(web):
    await stopped_midway(web, File(LARGE))
    await web.resume(exclude=["file"])
    assert leftovers(web) == []


async def test_partial_files_hold_no_secret(web):
    file = File(LARGE, {"ETag": '"1"', "Set-Cookie": "id=hush-hush", "X-Key": "hush-hush"})
    await stopped_midway(web, file, header=["X-Key: hush-hush"])
    head = base64.b64decode(json.loads(next(web.job.glob("partial/*.json")).read_text())["head"])
    assert b"ETag" in head
    assert not any(b"hush" in each for each in [head, *(path.read_bytes() for path in leftovers(web))])


async def test_another_worker_takes_over_the_download_of_one_that_was_killed(web, postgres):
    web.store = postgres.url
    site = serve(web, file := File(DATA, drops_after=1_500_000, stalls=True), ANY)
    with subprocess.Popen(web.command("crawl", site), stderr=subprocess.DEVNULL) as first:
        try:
            await asyncio.to_thread(wait_for, lambda: has_saved(web, 1_500_000))
        finally:
            first.kill()
    assert web.run("worker", "--out", web.job, "--store", web.store).returncode == 0
    assert (whole_copies(web, site), file.starts.count(0)) == ([DATA], 1)
