"""A download that breaks goes on where it was if that is safe, and starts over if it is not."""

import gzip
import zipfile

import pytest

from crawler import Client
from crawler.model import State
from tests.support.files import File, noise
from tests.support.web import ANY, Reply, page, redirect
from tests.warc.test_crawled_files import answers, assert_valid, records

DATA, OTHER = noise(2_000_000), noise(2_000_000, seed=2)
OLD, NOW = "Mon, 02 Mar 2020 10:00:00 GMT", "Tue, 03 Mar 2020 10:00:00 GMT"


def serve(web, file, robots=None):
    return web.site({"/": page("/file"), "/file": file}, robots)


def whole_copies(web, site):
    found = [each for each in answers(web.job) if each.url == site.url("/file")]
    return [each.payload for each in found if each.kind == "response" and "WARC-Truncated" not in each.warc]


def leftovers(web):
    return list(web.job.glob("partial/*"))


def once_broken(data=DATA, then=None, **options):
    """Only the first answer breaks. `then` are the file's fields from the second on."""

    def before(hit):
        if hit.earlier == 1:
            vars(file).update({"drops_after": None, **(then or {})})
        return file.before is not before and file.before(hit)

    file = File(data, drops_after=700_000, before=before, **options)
    return file


async def test_many_pieces_become_one_response_and_each_request_is_on_record(web):
    file = File(DATA, drops_after=200_000)
    site = serve(web, file, f"{ANY}Crawl-delay: 5")
    summary = await web.crawl(site)
    assert (summary.exit_status, whole_copies(web, site), leftovers(web)) == (0, [DATA], [])
    assert len(file.starts) > 10 and file.sent < 1.1 * len(DATA)
    assert min(site.gaps) >= 5
    assert summary.progress.run.bytes == pytest.approx(file.sent, abs=500)
    assert sum(len(each.payload) for each in answers(web.job)) < len(DATA) + 500
    assert sum(each.kind == "request" for each in records(web.job)) == len(site.hits)
    assert web.run("audit", web.job).returncode == 0
    assert_valid(web.job)


async def test_the_archive_replays_the_first_head_with_the_whole_body(web):
    site = serve(web, once_broken(headers={"ETag": '"1"', "X-First": "yes"}, in_206={"X-First": None}))
    await web.crawl(site)
    web.open().export("wacz")
    with zipfile.ZipFile(web.job / "archive.wacz") as archive:
        [index] = [name for name in archive.namelist() if ".cdx" in name]
        lines = gzip.decompress(archive.read(index)) if index.endswith(".gz") else archive.read(index)
    assert lines.count(b'/file"') == 1
    stored = gzip.decompress(next((web.job / "warc").iterdir()).read_bytes())
    head = stored[: stored.index(DATA)].rpartition(b"HTTP/1.1 ")[2]
    assert head.startswith(b"200") and b"X-First" in head and b"Content-Length: 2000000" in head
    assert b"Range" not in head


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"Last-Modified": OLD, "Date": NOW}},
        {"headers": {"Last-Modified": OLD}, "in_206": {"Last-Modified": None}},
        {"states_length": False},
        {"headers": {"ETag": '"1"', "Content-Encoding": "gzip"}, "data": gzip.compress(DATA, 1, mtime=0)},
    ],
    ids=["an old date", "a date that is not repeated", "no length", "packed beforehand"],
)
async def test_it_goes_on_with(web, options):
    site = serve(web, file := once_broken(**options))
    await web.crawl(site)
    assert whole_copies(web, site) == [file.data]
    assert len(file.starts) == 2 and file.starts[1] > 600_000


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {}},
        {"headers": {"ETag": 'W/"1"', "Last-Modified": OLD}},
        {"headers": {"Last-Modified": NOW, "Date": NOW}},
        {"headers": {"ETag": '"1"', "Accept-Ranges": "none"}},
        {"headers": {"ETag": '"1"', "Content-Encoding": "gzip"}, "states_length": False},
        {"headers": {"Last-Modified": OLD, "Content-Encoding": "gzip"}},
    ],
    ids=["no validator", "a weak tag", "a fresh date", "no ranges", "packed on the fly", "packed, by date"],
)
async def test_no_range_is_asked_for_with(web, options):
    site = serve(web, file := once_broken(**options))
    await web.crawl(site)
    assert (file.starts, whole_copies(web, site)) == ([0, 0], [DATA])
    assert [each.payload for each in answers(web.job) if "WARC-Truncated" in each.warc] == [DATA[:700_000]]


@pytest.mark.parametrize(("data", "is_resumed"), [(b"<p>Words" * 250_000, False), (DATA, True)], ids=["page", "binary"])
async def test_what_is_labelled_as_a_page_is_resumed_only_if_it_is_none(web, data, is_resumed):
    site = serve(web, file := once_broken(headers={"ETag": '"1"', "Content-Type": "text/html"}))
    file.data = data
    await web.crawl(site)
    assert (file.starts[1] > 0, whole_copies(web, site)) == (is_resumed, [data])


@pytest.mark.parametrize(
    "then",
    [
        {"takes_ranges": False},
        {"data": OTHER, "headers": {"ETag": '"2"'}},
        {"headers": {"ETag": '"2"'}, "heeds_if_range": False, "data": DATA[:-1] + b"!"},
        {"data": OTHER},
        {"data": DATA + b"more"},
        {"in_206": {"Content-Encoding": "gzip"}},
        {"in_206": {"Content-Range": "bytes 5-1999999/2000000"}},
        {"in_206": {"Content-Range": None}},
        {"in_206": {"Content-Range": "bytes 695904-700999/2000000"}},
        *({"before": lambda hit, n=n: "range" in hit.headers and Reply(status=n)} for n in (400, 403, 416, 501)),
    ],
    ids=[
        *("a 200", "a new file", "If-Range is ignored", "other bytes under the same tag", "another total"),
        *("another encoding", "another start", "no Content-Range", "more than announced", "400", "403", "416", "501"),
    ],
)
async def test_it_starts_over_after(web, then):
    site = serve(web, file := once_broken(then=then))
    await web.crawl(site)
    assert (web.row(site, "/file").state, leftovers(web)) == (State.FETCHED, [])
    assert whole_copies(web, site)[-1] == file.data
    assert file.starts[1] > 0 and not any(file.starts[2:])


async def test_a_server_that_sends_less_than_was_asked_for_is_asked_for_the_rest(web):
    def capped(hit):
        if start := file.starts[-1]:
            part = DATA[start : start + 300_000]
            span = f"bytes {start}-{start + len(part) - 1}/{len(DATA)}"
            return Reply(part, 206, "application/zip", {"ETag": '"1"', "Content-Range": span})
        return None

    site = serve(web, file := File(DATA, drops_after=300_000, before=capped))
    await web.crawl(site)
    assert whole_copies(web, site) == [DATA]


async def test_errors_between_the_pieces_lose_no_bytes_and_do_not_add_up(web):
    file = File(DATA, drops_after=300_000, before=lambda hit: hit.earlier % 2 and Reply(status=503))
    await web.crawl(site := serve(web, file))
    assert (web.row(site, "/file").state, file.starts.count(0)) == (State.FETCHED, 1)


@pytest.mark.parametrize(("reply", "state"), [(redirect("/"), State.REDIRECTED), (Reply(status=404), State.MISSING)])
async def test_a_file_that_goes_away_leaves_nothing_behind(web, reply, state):
    await web.crawl(site := serve(web, File(DATA, drops_after=700_000, before=lambda hit: hit.earlier and reply)))
    assert (web.row(site, "/file").state, leftovers(web)) == (state, [])


@pytest.mark.parametrize(
    "trick",
    [
        lambda file, hit: setattr(file, "drops_after", 5000 if hit.earlier else 700_000),
        lambda file, hit: setattr(file, "takes_ranges", False),
        lambda file, hit: file.headers.update(ETag=f'"{hit.earlier}"'),
    ],
    ids=["a few bytes each time", "always from the start", "a new tag each time"],
)
async def test_a_server_cannot_keep_us_for_ever_with(web, trick):
    file = File(DATA, drops_after=700_000, before=lambda hit: trick(file, hit))
    await web.crawl(site := serve(web, file))
    assert (web.row(site, "/file").state, leftovers(web)) == (State.FAILED, [])
    assert len(file.starts) < 8


async def test_a_later_pass_resumes_the_new_version_and_then_finds_it_unchanged(web):
    site = serve(web, file := File(DATA))
    await web.crawl(site)
    file.data, file.headers, file.drops_after = OTHER, {"ETag": '"2"'}, 900_000
    await web.update()
    await web.update()
    assert (whole_copies(web, site), web.row(site, "/file").state) == ([DATA, OTHER], State.UNCHANGED)
    assert [bool(start) for start in file.starts] == [False, False, True, True, False]


async def test_max_file_size_counts_all_the_pieces(web):
    site = serve(web, File(DATA, drops_after=400_000, states_length=False))
    await web.crawl(site, max_file_size="1MB")
    assert (web.row(site, "/file").state, whole_copies(web, site), leftovers(web)) == (State.TOO_LARGE, [], [])
    assert_valid(web.job)


async def test_a_client_resumes_within_one_get(web):
    site = serve(web, file := File(DATA, drops_after=300_000))
    async with Client(delay=0, resolve=web.resolve) as client:
        got = await client.get(site.url("/file"))
    assert (got.status, got.body == DATA, file.starts.count(0)) == (200, True, 1)


@pytest.mark.parametrize("reply", [Reply(status=500), Reply(hang_up=True)], ids=["500", "no answer"])
async def test_after_two_ranges_that_fail_it_asks_without_one(web, reply):
    site = serve(web, file := once_broken(then={"before": lambda hit: "range" in hit.headers and reply}))
    await web.crawl(site)
    assert (whole_copies(web, site)[-1], leftovers(web)) == (DATA, [])
    assert [bool(start) for start in file.starts] == [False, True, True, False]


async def test_a_server_that_names_a_pause_is_still_asked_for_the_rest(web):
    busy = Reply(status=503, headers={"Retry-After": "5"})
    site = serve(web, file := once_broken(then={"before": lambda hit: hit.earlier < 3 and busy}))
    await web.crawl(site)
    assert (whole_copies(web, site)[-1], file.starts.count(0)) == (DATA, 1)


async def test_max_bytes_only_pauses_a_binary_that_is_labelled_as_a_page(web):
    site = serve(web, File(DATA, {"ETag": '"1"', "Content-Type": "text/html"}))
    await web.crawl(site, max_bytes="500kB")
    await web.resume(max_bytes="5MB")
    assert whole_copies(web, site) == [DATA]
