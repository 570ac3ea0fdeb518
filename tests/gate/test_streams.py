"""An endless stream costs one short request, and a slow file with no stated length still arrives."""

import asyncio
import itertools

import pytest

from crawler import Client, FetchError
from crawler.model import State
from tests.support.web import Reply, page, text

FRAME = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + bytes(2000)


def flowing(fields, piece=b"\xff" * 2000, times=None):
    async def answer(writer):
        writer.write(f"HTTP/1.1 200 OK\r\n{fields}\r\n\r\n".encode())
        for _ in range(times) if times else itertools.count():
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(0.02)

    return Reply(raw=answer)


STREAMS = {
    "webcam": (flowing("Content-Type: multipart/x-mixed-replace; boundary=frame", FRAME), State.TOO_LARGE),
    "silent events": (flowing("Content-Type: text/event-stream", b""), State.TOO_LARGE),
    "radio": (flowing("Content-Type: audio/mpeg\r\nicy-name: Harbour FM"), State.TOO_LARGE),
    "radio with a length": (flowing("icy-br: 128\r\nContent-Length: 2147483647"), State.TOO_LARGE),
    "unnamed radio": (flowing("Content-Type: audio/aac"), State.FAILED),
    "webcam as a picture": (flowing('Content-Type: image/jpeg\r\nETag: "1"', FRAME), State.FAILED),
    "bytes": (flowing("Content-Type: application/octet-stream"), State.FAILED),
    "ticker": (flowing("Content-Type: text/plain", b"."), State.FAILED),
    "lines of JSON": (flowing("Content-Type: application/x-ndjson", b"{}\n"), State.FAILED),
    "chat": (flowing("Content-Type: text/html", b"<p>hello" * 100), State.FAILED),
}


@pytest.mark.parametrize("case", STREAMS)
async def test_a_stream_is_asked_for_once_and_named_as_such(web, case):
    reply, state = STREAMS[case]
    site = web.site({"/": page("/live", "/after"), "/live": reply, "/after": page()})
    summary = await web.crawl(site, timeout=0.5)
    row = web.row(site, "/live")
    assert (site.paths, row.state, summary.exit_status) == (["/", "/live", "/after"], state, 0)
    assert "endless stream" in row.reason
    assert not list(web.job.glob("partial/*"))


async def test_streams_are_no_strike_against_their_host(web):
    site = web.site({"/": page(*(f"/{n}" for n in range(6)), "/last"), "*": STREAMS["webcam"][0], "/last": page()})
    await web.crawl(site)
    assert (len(site.paths), web.row(site, "/last").state) == (8, State.FETCHED)


@pytest.mark.parametrize(
    ("path", "fields", "start"),
    [
        ("/get", 'Content-Type: video/mp4\r\nETag: W/"1"', b""),
        ("/get", "Content-Type: audio/mpeg\r\nContent-Disposition: attachment", b""),
        ("/get", "Content-Type: text/csv", b""),
        ("/get", "Content-Type: application/json", b""),
        ("/get", "Content-Type: application/octet-stream", b"PK\3\4"),
        ("/dump.sql?all", "Content-Type: text/plain", b""),
    ],
)
async def test_a_slow_file_arrives_if_anything_marks_it_as_one(web, path, fields, start):
    site = web.site({"/": page(path), path: flowing(fields, start.ljust(2000, b"x"), times=80)})
    await web.crawl(site, timeout=0.5)
    assert web.items()[site.url(path)].capture.size == 160_000


async def test_a_body_with_no_such_mark_arrives_however_long_it_takes_at_full_speed(web):
    site = web.site({"/": flowing("Content-Type: video/mp4", b"x" * 300_000, times=60)})
    await web.crawl(site, timeout=0.5)
    assert web.row(site).state is State.FETCHED


async def test_the_type_of_a_stream_does_not_matter_with_a_length(web):
    site = web.site({"/": text("data: one\n\n", type="text/event-stream")})
    await web.crawl(site)
    assert web.row(site).state is State.FETCHED


async def test_a_client_says_that_it_is_a_stream(web):
    site = web.site({"/": STREAMS["webcam"][0]})
    async with Client(delay=0, resolve=web.resolve) as client:
        with pytest.raises(FetchError, match="endless stream"):
            await client.get(site.url())


async def test_events_that_have_already_ended_are_no_stream(web):
    site = web.site({"/": text("data: one\n\n", type="text/event-stream", chunked=True)})
    await web.crawl(site)
    assert web.row(site).state is State.FETCHED


@pytest.mark.parametrize("case", ["radio", "silent events"])
async def test_a_stream_in_place_of_robots_txt_means_no_rules(web, case):
    site = web.site({"/": page()}, STREAMS[case][0])
    await web.crawl(site, timeout=0.5)
    assert ([hit.path for hit in site.hits], web.row(site).state) == (["/robots.txt", "/"], State.FETCHED)
    assert web.run("audit", web.job).returncode == 0
