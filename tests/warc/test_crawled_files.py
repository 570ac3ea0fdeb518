"""The WARC files of a crawl, as other tools read them."""

import base64
import gzip
import random
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

from warcio import ArchiveIterator

from crawler.export.pages import pages_of
from tests.support.web import Reply, page, redirect, text


def records(job, folder="warc"):
    found = []
    for path in sorted((job / folder).iterdir()):
        with open(path, "rb") as file:
            for each in ArchiveIterator(file, check_digests="raise"):
                warc, payload = dict(each.rec_headers.headers), each.raw_stream.read()
                url = warc.get("WARC-Target-URI")
                found.append(SimpleNamespace(kind=each.rec_type, url=url, warc=warc, payload=payload, file=path))
    return found


def answers(job):
    return [record for record in records(job) if record.kind in ("response", "revisit")]


def assert_valid(job):
    for path in (job / "warc").iterdir():
        for tool, *words in (["warcio", "check"], ["fastwarc", "check", "-p"]):
            subprocess.run([Path(sys.executable).with_name(tool), *words, path], check=True, capture_output=True)


async def test_every_answer_is_there_byte_for_byte_with_its_request(web):
    packed = gzip.compress(b"<p>packed")
    routes = {
        "/robots.txt": text("User-agent: *\nAllow: /"),
        "/": page("/chunked", "/gzip", "/moved", "/large", "/empty", "/error"),
        "/chunked": text("words " * 100, chunked=True),
        "/gzip": Reply(packed, headers={"Content-Encoding": "gzip"}, chunked=True),
        "/moved": redirect("/empty"),
        "/large": Reply(random.Random(1).randbytes(2_000_000), type="application/zip"),
        "/empty": Reply(status=204),
        "/error": text("go away", status=403),
    }
    site = web.site(routes)
    await web.crawl(site)
    sent = {site.url(path): r.body if isinstance(r.body, bytes) else r.body.encode() for path, r in routes.items()}
    assert {record.url: record.payload for record in answers(web.job)} == sent
    requests = [record for record in records(web.job) if record.kind == "request"]
    for request, answer in zip(requests, answers(web.job), strict=True):
        assert (request.url, request.warc["WARC-Concurrent-To"]) == (answer.url, answer.warc["WARC-Record-ID"])
        assert answer.warc["WARC-IP-Address"] == "127.0.0.1"
    assert_valid(web.job)


async def test_files_roll_at_warc_size_and_each_says_who_made_it(web):
    site = web.site({"/": page(*range(12)), "*": lambda hit: text(random.Random(hit.path).randbytes(4000))})
    await web.crawl(site, warc_size="10kB", title="Arşiv", operator="The library")
    files = sorted((web.job / "warc").iterdir())
    assert len(files) >= 5
    assert all(10_000 <= path.stat().st_size < 16_000 for path in files[:-1])
    infos = [record for record in records(web.job) if record.kind == "warcinfo"]
    assert [info.warc["WARC-Filename"] for info in infos] == [path.name for path in files]
    for info in infos:
        assert {"title: Arşiv", "operator: The library", "robots: obey"} <= set(info.payload.decode().splitlines())
        assert info.payload.startswith(b"software: polite-crawler/")
    assert len(answers(web.job)) == len(site.hits)


async def test_a_repeated_payload_and_a_304_refer_to_the_first_record(web):
    def tagged(hit):
        return Reply(status=304) if "if-none-match" in hit.headers else text("same", headers={"ETag": '"1"'})

    site = web.site({"/": page("/a", "/b"), "*": tagged})
    await web.crawl(site)
    await web.update()
    original, *revisits = [record for record in answers(web.job) if record.url[-2:] in ("/a", "/b")]
    profiles = [record.warc["WARC-Profile"].rpartition("/")[2] for record in revisits]
    assert profiles == ["identical-payload-digest", "server-not-modified", "server-not-modified"]
    for record in revisits:
        assert record.payload == b""
        assert record.warc["WARC-Payload-Digest"] == original.warc["WARC-Payload-Digest"]
        for ending, name in [("", "Record-ID"), ("-Target-URI", "Target-URI"), ("-Date", "Date")]:
            assert record.warc[f"WARC-Refers-To{ending}"] == original.warc[f"WARC-{name}"]
    assert_valid(web.job)


async def test_a_body_that_was_cut_off_is_marked_and_its_start_is_kept(web):
    body = b"0123456789" * 300
    site = web.site(
        {"/": page("/long", "/torn"), "/long": text(body, chunked=True), "/torn": text(body[:900], cut_at=40)}
    )
    await web.crawl(site, max_file_size=1000)
    cut = {(r.url, r.warc["WARC-Truncated"], r.payload) for r in answers(web.job) if "WARC-Truncated" in r.warc}
    assert cut == {(site.url("/long"), "length", body[:1000]), (site.url("/torn"), "disconnect", body[:40])}
    assert_valid(web.job)


async def test_a_head_too_long_for_some_readers_is_kept_whole_in_a_record_of_its_own(web):
    headers = {"Content-Security-Policy": "x" * 34_000, "Link": ["y" * 100] * 400}
    site = web.site({"/": page("/twin", headers=headers), "/twin": page("/twin", headers=headers)})
    await web.crawl(site)
    assert_valid(web.job)
    wholes = [record for record in records(web.job) if record.kind == "metadata"]
    for whole, answer in zip(wholes, answers(web.job)[1:], strict=True):
        assert whole.warc["WARC-Concurrent-To"] == answer.warc["WARC-Record-ID"]
        assert (whole.payload.count(b"x" * 34_000), whole.payload.count(b"y" * 100)) == (1, 400)
    with web.open().catalog() as job:
        assert [each.headers["content-type"] for each in pages_of(job)] == ["text/html; charset=utf-8"] * 2


async def test_a_noarchive_page_is_kept_apart_even_if_its_twin_is_not(web):
    site = web.site(
        {"/": page("/a", "/b"), "/a": text("twin", headers={"X-Robots-Tag": "noarchive"}), "/b": text("twin")}
    )
    await web.crawl(site)
    assert [r.url for r in records(web.job, "withheld") if r.kind == "response"] == [site.url("/a")]
    assert [(r.url, r.payload) for r in answers(web.job)[2:]] == [(site.url("/b"), b"twin")]


async def test_no_secret_is_in_any_record_or_export(web):
    site = web.site({"/": page("/a", headers={"Set-Cookie": "id=hush-cookie"}), "/a": page()})
    await web.crawl(site.url().replace("//", "//me:hush-password@"), header="X-Key: hush-key", view="wacz")
    login = base64.b64encode(b"me:hush-password")
    assert {"id=hush-cookie", "hush-key", f"Basic {login.decode()}"} <= set(site.hits[-1].headers.values())
    with zipfile.ZipFile(web.job / "archive.wacz") as wacz:
        written = [gzip.decompress(wacz.read(n)) if n.endswith(".gz") else wacz.read(n) for n in wacz.namelist()]
    for format in ("jsonl", "csv", "seeds"):
        written.append(Path(web.open().export(format, web.job / format).path).read_bytes())
    assert [data for data in written if b"hush" in data or login in data] == []
