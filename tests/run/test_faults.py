"""Kills, signals, full disks and damaged files: a clear stop, and nothing lost."""

import asyncio
import gzip
import os
import resource
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

from crawler import Job, JobError
from crawler.model import Ending, State
from tests.support.processes import wait_until
from tests.support.soak import soak
from tests.support.web import ANY, Reply, fan, in_turn, page


def warcs(web):
    return sorted((web.job / "warc").iterdir())


def assert_whole(web):
    for path in warcs(web):
        assert gzip.decompress(path.read_bytes()).endswith(b"\r\n\r\n")


def test_kills_during_mirror_update_export_and_repair_change_nothing(tmp_path):
    assert soak(tmp_path, kills=3, seed=1) >= 2


async def test_after_a_kill_every_host_waits_a_full_gap_and_pauses_hold(web):
    paced = web.site({"/": in_turn(page(takes=60), page())}, f"{ANY}Crawl-delay: 1")
    paused = web.site({"/": in_turn(Reply(status=429, headers={"Retry-After": "500"}), page())})
    process = subprocess.Popen(web.command("crawl", paced, paused))
    wait_until(lambda: paced.paths and any("paused" in host.why for host in web.open().progress().waiting))
    process.kill()
    process.wait()
    restart = web.clock.now().utc
    assert (await web.resume()).exit_status == 0
    assert paced.times("/")[1] >= restart + 1
    assert paused.gaps[-1] >= 500
    assert len(paced.times("/robots.txt")) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_says_how_to_resume(web, number):
    site = web.site({"/": page("/slow"), "/slow": in_turn(page(takes=600), page())})
    process = subprocess.Popen(web.command("crawl", site), stderr=subprocess.PIPE, text=True)
    wait_until(lambda: "/slow" in site.paths)
    process.send_signal(number)
    _, messages = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert f"crawler resume {web.job}" in messages
    assert web.run("resume", web.job).returncode == 0
    assert site.paths == ["/", "/slow", "/slow"]


def test_a_suspended_process_loses_no_url(web):
    site = web.site(fan(3, takes=0.2))
    process = subprocess.Popen(web.command("crawl", site, "--timeout", "1", "--quiet"))
    wait_until(lambda: len(site.paths) == 2)
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == 0
    assert web.open().progress().urls == {State.FETCHED: 4}


def test_a_second_crawl_on_the_same_job_is_refused(web):
    site = web.site({"/": page(takes=600)})
    with subprocess.Popen(web.command("crawl", site)) as process:
        wait_until(lambda: site.paths)
        second = web.run("resume", web.job)
        assert web.open().is_running
        process.kill()
    assert (second.returncode, site.paths) == (1, ["/"])
    assert "Another crawl is running" in second.stderr
    assert not web.open().is_running


async def test_min_free_stops_a_run_that_resumes(web):
    site = web.site(fan(2))
    summary = await web.crawl(site, min_free="1000TB")
    assert (summary.ending, summary.exit_status, site.hits) == (Ending.MIN_FREE, 1, [])
    assert (await web.resume(min_free=0)).progress.captured == 3


@pytest.mark.parametrize(("size", "limit"), [(10, 400_000), (100_000, 1_500_000), (900_000, 700_000)])
def test_a_disk_that_fills_gives_a_clear_stop_that_resumes(web, size, limit):
    """A limit on file size makes writes fail as on a full disk: in the database, the WARC, the spool."""
    chain = {f"/{n}": page(f"/{n + 1}", body=os.urandom(size // 2).hex()) for n in range(40)}
    site = web.site(chain | {"/40": page()})
    full = web.run(
        "crawl",
        site.url("/0"),
        "--scope=host",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert full.returncode == 1
    assert str(web.job) in full.stderr and "Traceback" not in full.stderr
    assert web.run("resume", web.job).returncode == 0
    assert web.open().progress().urls == {State.FETCHED: 41}
    assert_whole(web)


def test_a_folder_that_cannot_be_made_is_named(web, tmp_path):
    (tmp_path / "file").touch()
    result = web.run("crawl", web.site(fan(0)), "--out", tmp_path / "file" / "job")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert str(tmp_path / "file") in result.stderr


async def test_a_torn_tail_is_moved_aside(web):
    await web.crawl(web.site(fan(3)), max_pages=2)
    [path] = warcs(web)
    whole = path.read_bytes()
    path.write_bytes(whole + b"half a record")
    await web.resume()
    assert path.read_bytes() == whole
    assert [tail.read_bytes() for tail in (web.job / "torn").iterdir()] == [b"half a record"]
    assert any(str(path) in message for message in web.messages)


@pytest.mark.parametrize("kept", [0.0, 0.01, 0.5, 0.999, None])
async def test_captures_missing_from_a_short_warc_are_fetched_again(web, kept):
    site = web.site({**fan(5), "/0": page(body="own")})
    await web.crawl(site)
    [path] = warcs(web)
    os.truncate(path, int(path.stat().st_size * kept)) if kept is not None else path.unlink()
    if not kept:
        await Job.repair(web.job, on_message=web.messages.append)
    assert (await web.resume()).progress.captured == 6
    assert any(str(path) in message for message in web.messages)
    assert (len(site.paths) == 12) == ((kept or 0) < 0.5)
    assert_whole(web)
    with web.open().catalog() as job:
        assert all(b"".join(job.archive.open(item.capture).body).startswith(b"<!doctype") for item in job.items())


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:9000], lambda data: b""])
async def test_a_damaged_database_is_named_and_no_capture_is_touched(web, damage):
    site = web.site(fan(1))
    await web.crawl(site)
    before, database = [path.read_bytes() for path in warcs(web)], web.job / "crawl.db"
    database.write_bytes(damage(database.read_bytes()))
    for command in (["resume", web.job], ["status", web.job], ["crawl", site]):
        result = web.run(*command)
        assert result.returncode in (1, 2) and str(database) in result.stderr and "Traceback" not in result.stderr
    assert [path.read_bytes() for path in warcs(web)] == before


async def test_a_job_of_a_newer_format_is_refused_untouched(web):
    site = web.site(fan(1))
    await web.crawl(site, max_pages=1)
    with closing(sqlite3.connect(web.job / "crawl.db", isolation_level=None)) as database:
        database.execute("UPDATE meta SET value = '99' WHERE key = 'format'")
    before = {path: path.read_bytes() for path in web.job.rglob("*") if path.is_file()}
    for attempt in (web.resume(), web.crawl(site)):
        with pytest.raises(JobError, match="format 99"):
            await attempt
    assert {path: path.read_bytes() for path in before} == before


async def test_a_job_can_be_moved(web, tmp_path):
    site = web.site(fan(2))
    await web.crawl(site, max_pages=2)
    web.job = web.job.rename(tmp_path / "moved #1 ?%")
    assert (await web.resume()).progress.captured == len(site.paths) == 3


def test_many_hosts_complete_under_a_low_limit_on_open_files(web):
    site = web.site({"*": page("/1")})
    names = [f"h{n}.test" for n in range(300)]
    result = web.run(
        *("crawl", *(f"http://{name}:{site.port}/" for name in names), "--per-host=50"),
        *(f"--resolve={name}:127.0.0.1" for name in names),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (150, 150)),
    )
    assert (result.returncode, len(site.hits)) == (0, 900)


async def test_a_slow_disk_does_not_slow_a_chain_but_a_stalled_one_pauses_fetching(web, monkeypatch):
    stalled, fsync = threading.Event(), os.fsync
    site = web.site({"*": lambda hit: page(f"/{int(hit.path[1:] or 0) + 1}", takes=0.01)})

    def stalling_fsync(descriptor):
        if site.paths:
            stalled.wait(60)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", stalling_fsync)
    crawl = web.prepare(site)
    running = asyncio.ensure_future(crawl)
    while not (
        crawl.current_run and crawl.current_run.parts.recorder.lag > 1.2 and not crawl.current_run.parts.gate.in_flight
    ):
        await asyncio.sleep(0.05)
    fetched = len(site.paths)
    await asyncio.sleep(0.3)
    assert len(site.paths) == fetched > 1
    assert web.open().progress().captured == 0
    stalled.set()
    crawl.stop()
    assert (await running).progress.captured == len(site.paths)
