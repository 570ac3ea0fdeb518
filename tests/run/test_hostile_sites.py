"""Each broken or hostile answer costs one URL and a recorded reason, and the crawl goes on."""

import asyncio
import gzip
import os
import subprocess
import sys
import zlib

import pytest

from crawler.model import State
from tests.support.web import ANY, Reply, fan, page, text


def raw(head, piece=b"", pause=0.0, times=10**9):
    async def answer(writer):
        writer.write(head)
        for _ in range(times if piece else 0):
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(pause)

    return Reply(raw=answer)


def bomb(size, type):
    packer = zlib.compressobj(wbits=31)
    body = b"".join(packer.compress(bytes(10**6)) for _ in range(size // 10**6)) + packer.flush()
    return Reply(body, type=type, headers={"Content-Encoding": "gzip"})


OK = b"HTTP/1.1 200 OK\r\n"
HTML = OK + b"Content-Type: text/html\r\n"
ZIPPED = {"Content-Encoding": "gzip"}
CASES = {
    "endless page": (raw(HTML + b"\r\n", b"x" * 65536), State.TOO_LARGE, "larger"),
    "endless file": (raw(OK + b"\r\n", b"x" * 65536), State.TOO_LARGE, "larger"),
    "promised terabyte": (raw(OK + b"Content-Length: 1000000000000\r\n\r\n", b"x", 0.01), State.TOO_LARGE, "larger"),
    "trickle": (raw(HTML + b"\r\n", b"x", 0.02), State.FAILED, "too slow"),
    "trickling head": (raw(OK, b"X", 0.02), State.FAILED, "timed out"),
    "silence": (page(takes=60), State.FAILED, "timed out"),
    "gzip bomb": (bomb(20 * 10**6, "text/html"), State.TOO_LARGE, "unpacked"),
    "short gzip": (Reply(gzip.compress(os.urandom(999))[:-20], headers=ZIPPED), State.FAILED, "cut short"),
    "endless header": (raw(OK + b"X: ", b"x" * 65536), State.FAILED, "not valid HTTP"),
    "endless headers": (raw(OK, b"X: x\r\n" * 100), State.FAILED, "not valid HTTP"),
    "not http": (raw(b"\x00\xff\x1b[2J nonsense\r\n\r\n"), State.FAILED, "not valid HTTP"),
    "bad chunk": (raw(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"zz\r\n", 0.05), State.FAILED, "broke off"),
    "endless 100s": (raw(b"", b"HTTP/1.1 100 Continue\r\n\r\n", 0.01), State.FAILED, "timed out"),
    "upgrade": (raw(b"HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n"), State.FAILED, ""),
    "unasked 304": (Reply(status=304), State.FAILED, "304"),
    "redirect to a file": (Reply(status=302, headers={"Location": "file:///etc/passwd"}), State.FAILED, "no http"),
}


@pytest.mark.parametrize("case", CASES)
async def test_it_costs_one_url(web, case):
    reply, state, reason = CASES[case]
    site = web.site({**fan(3), "/0": reply})
    summary = await web.crawl(site, timeout=0.4, max_page_size="2MB", max_file_size="3MB")
    assert (summary.progress.urls, summary.exit_status) == ({State.FETCHED: 3, state: 1}, 0)
    assert reason in web.row(site, "/0").reason
    assert not list((web.job / ".spool").iterdir())


@pytest.mark.parametrize(
    "reply",
    [
        page("/0", headers={"Content-Security-Policy": "x" * 40_000, "X-Many": ["x"] * 500}),
        page("/0", type="text/html; charset=nonsense", headers={"ETag": "\udcff", "Set-Cookie": "\udcff=\udcfe"}),
        page("/0", type=None, title="\x00\x1b[2J"),
        page("/0", "http://[", "http://a..b.test/", "http://" + "x" * 70 + ".test/", head="<base href='http://['>"),
        page("/0", body="<div>" * 200_000),
        Reply(zlib.compress(b"<a href=/0>"), headers={"Content-Encoding": "deflate"}),
    ],
)
async def test_odd_but_usable_pages_are_followed(web, reply):
    site = web.site({"/": reply, "/0": page()})
    await web.crawl(site, scope="any")
    assert site.paths == ["/", "/0"]


async def test_a_page_with_very_many_links_is_read_up_to_the_limit_in_a_worker(web):
    site = web.site(fan(300_000))
    summary = await web.crawl(site, max_links=500, max_pages=1)
    assert summary.progress.queued == 500
    assert "--max-links" in web.row(site).reason


async def test_an_absurd_crawl_delay_costs_only_its_host(web):
    greedy, other = web.site(fan(1), f"{ANY}Crawl-delay: {'9' * 400}"), web.site(fan(3))
    summary = await web.crawl(greedy, other)
    assert (greedy.paths, len(other.paths), summary.exit_status) == ([], 4, 3)


async def test_workers_give_the_same_result_and_their_death_loses_nothing(web, monkeypatch):
    monkeypatch.setattr("crawler.run.digester.LOAD", 0)
    killed = []

    def route(hit):
        digester = crawl.current_run.parts.digester
        if digester._children and not killed and len(site.hits) % 50 == 0:
            killed.append(digester._children[0].process.get_pid())
            os.kill(killed[0], 9)
        number = int(hit.path[1:] or 0)
        return page(*([f"/{number + 1}", f"/{number + 2}"] if not killed else []), body="x" * 2000, takes=0.005)

    site = web.site({"*": route})
    crawl = web.prepare(site, extra_processes=1, per_host=4, max_time=60)
    summary = await crawl
    assert killed
    assert summary.progress.urls == {State.FETCHED: len(site.paths)}


def test_a_large_download_and_a_bomb_stay_in_flat_memory(web):
    size = 400 * 2**20
    download = raw(OK + b"Content-Length: %d\r\n\r\n" % size, bytes(2**20), times=400)
    site = web.site({"/": page("/big", "/bomb"), "/big": download, "/bomb": bomb(300 * 10**6, "application/zip")})
    # A child's peak starts at its parent's size, so a small process has to stand in between.
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-c", measure, *web.command("crawl", site, "--quiet")]))
    assert web.items()[site.url("/big")].capture.size == size
    assert peak * (1 if sys.platform == "darwin" else 1024) < size / 3


def test_control_characters_from_a_site_never_reach_the_terminal(web):
    site = web.site(
        {"/": page("/no"), "/no": text("")}, f"{ANY}Disallow: /no\nDisallow: /no*\x1b]0;x\x07\nDisallow\x1c:/no*"
    )
    result = web.run("crawl", site)
    assert "Disallow\\x1c" in result.stderr
    assert all(line.isprintable() for line in result.stderr.split("\n"))
