"""A damaged record costs one URL."""

import io
import json
import random
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from functools import partial

import pytest
from warcio import ArchiveIterator

from crawler.model import Mark
from tests.export.test_wacz import Wacz
from tests.support.copies import article, contents, dead_links, home, links, magazine, stamps, tagged
from tests.support.damage import cut, damage, flip, wipe
from tests.support.web import Reply, in_turn, page, text

HARMS = [flip, partial(flip, at=0), partial(flip, at=1), wipe]


def says_so(view, url):
    return any(f"{url}:" in note and "next run fetches it again" in note for note in view.notes)


def replayable(wacz):
    """The URLs that replay, once every packed record has been checked and every revisit has found its original."""
    records = [
        (record.rec_headers, record.content_stream().read())[0]
        for name, data in wacz.files.items()
        if name.startswith("archive/")
        for record in ArchiveIterator(io.BytesIO(data), check_digests="raise")
    ]
    ids = {fields["WARC-Record-ID"] for fields in records}
    assert {fields["WARC-Refers-To"] for fields in records} - {None} <= ids
    return {fields["WARC-Target-URI"].rpartition("/")[2] for fields, _ in wacz.records()} - {"robots.txt"}


def mark(web, url, marks, column="capture"):
    with closing(sqlite3.connect(web.job / "crawl.db")) as database, database:
        of_url = f"SELECT {column} FROM urls WHERE url = ?"
        database.execute(f"UPDATE captures SET marks = marks | ? WHERE id = ({of_url})", (marks, url))


@pytest.fixture
async def site(web):
    """Two passes. /twin has the payload of /a, and /long a head that needs a record of its own."""
    routes = {"/a": article("ants"), "/twin": article("ants"), "/b": article("bees")}
    routes["/long"] = page(body="long", headers={f"X-{n}": "x" * 7000 for n in range(5)})
    site = web.site({"/": article("front", *routes), **routes})
    await web.crawl(site, store=None)
    await web.update()
    return site


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("kind", "path", "lost"),
    [
        ("response", "/a", {"a", "twin"}),
        ("response", "/b", {"b"}),
        ("request", "/a", set()),
        ("revisit", "/b", set()),
        ("metadata", "/long", set()),
        ("warcinfo", None, set()),
    ],
)
async def test_the_wacz_replays_all_but_what_is_damaged(web, site, kind, path, lost, harm):
    damage(web, kind, path and site.url(path), harm)
    wacz = Wacz(web, text="auto")
    assert replayable(wacz) == {"", "a", "twin", "b", "long"} - lost
    assert {entry["url"].rpartition("/")[2] for entry in wacz.pages} == replayable(wacz)
    assert wacz.result.notes
    assert {name for name in ("a", "twin", "b") if says_so(wacz.result, site.url(f"/{name}"))} == lost


async def test_the_wacz_of_a_file_that_is_cut_short_holds_what_came_before(web, site):
    damage(web, "response", site.url("/b"), cut)
    assert replayable(Wacz(web)) == {"", "a", "twin"}


async def test_a_wacz_on_standard_output_is_written_once(web, site):
    damage(web, "response", site.url("/b"))
    done = subprocess.run(web.command("export", web.job, "--format", "wacz", "--to", "-"), capture_output=True)
    assert (done.returncode, site.url("/b").encode() in done.stderr) == (0, True)
    with zipfile.ZipFile(io.BytesIO(done.stdout)) as wacz:
        assert wacz.infolist()[0].header_offset == 0
        assert site.url("/b").encode() not in wacz.read("indexes/index.cdx")


async def test_a_twin_inherits_no_damaged_payload(web):
    site = web.site({"/": page("/a", "/b"), "/a": in_turn(page(), text("no", status=404)), "/b": tagged(page())})
    await web.crawl(site)
    await web.update()
    damage(web, "response", site.url("/a"))
    assert replayable(Wacz(web, prune=True)) == {""}


async def test_what_the_wacz_finds_damaged_is_fetched_again(web, site):
    damage(web, "response", site.url("/b"))
    Wacz(web)
    await web.update()
    wacz = Wacz(web)
    assert "b" in replayable(wacz)
    assert not says_so(wacz.result, site.url("/b"))


async def test_text_goes_on_and_markdown_keeps_the_file_that_it_has(web, site, tmp_path):
    web.open().export("markdown")
    before = {name: data for name, data in contents(web.job / "markdown").items() if name.endswith(".md")}
    damage(web, "response", site.url("/b"))
    assert says_so(web.open().export("markdown"), site.url("/b"))
    assert before.items() <= contents(web.job / "markdown").items()
    assert says_so(web.open().export("jsonl", tmp_path / "rows", text="auto"), site.url("/b"))
    rows = map(json.loads, (tmp_path / "rows").read_text().splitlines())
    assert [row["url"] for row in rows if row["text"] is None] == [site.url("/b")]


async def test_a_capture_that_is_known_to_be_damaged_is_passed_over(web, site, tmp_path):
    mark(web, url := site.url("/b"), Mark.DAMAGED)
    assert [each.url[-2:] for each in web.open().pages()][1:] == ["/a", "in", "ng"]
    assert "b" not in replayable(Wacz(web))
    for view in ("markdown", "mirror", "wacz"):
        assert says_so(web.open().export(view), url)
    assert dead_links(web.job / "site") == []


@pytest.mark.parametrize(
    ("marks", "flags"), [(Mark.DOUBTED, ["doubted"]), (Mark.DAMAGED, ["damaged"]), (Mark.DEAD_END, [])]
)
async def test_the_flags_tell_of_a_last_answer_that_is_not_shown(web, tmp_path, marks, flags):
    site = web.site({"/": page("/a"), "/a": in_turn(page(body="words"), text("no", status=403))})
    await web.crawl(site, store=None)
    await web.update()
    mark(web, site.url("/a"), marks, "latest")
    web.open().export("jsonl", tmp_path / "rows")
    row = json.loads((tmp_path / "rows").read_text().splitlines()[1])
    assert [flag for flag in row["flags"] if flag != "gone"] == flags


async def test_the_copy_keeps_the_file_that_it_has(web):
    site = magazine(web)
    await web.crawl(site, view="mirror")
    site.routes["/hub"] = article("hub", "/c", "/d", "/e")
    site.routes["/e"] = page(body="new")
    before = (home(web, site) / "a.html").read_bytes()
    (home(web, site) / "a.html").touch()  # so that it is due
    damage(web, "response", site.url("/a"))
    done = web.run("export", web.job, "--format", "mirror")
    assert (done.returncode, f"Keeps an older copy of {site.url('/a')}" in done.stderr) == (0, True)
    assert (home(web, site) / "a.html").read_bytes() == before
    assert "a.html" in links(home(web, site) / "index.html")


@pytest.mark.parametrize(("path", "name"), [("/d/a", "d/a.html"), ("/d/i.png", "d/i.png")])
async def test_links_to_a_lacking_file_lead_to_the_site_until_it_is_there(web, path, name):
    site = web.site({"/": page(f"{path}#top"), "/d/a": page(), "/d/i.png": Reply(b"picture", type="image/png")})
    await web.crawl(site)
    mend = damage(web, "response", site.url(path))
    assert says_so(web.open().export("mirror"), site.url(path))
    assert links(home(web, site) / "index.html") == [site.url(f"{path}#top")]
    assert not (home(web, site) / "d").exists()
    before = stamps(home(web, site))["index.html"]
    assert says_so(web.open().export("mirror"), site.url(path))
    assert stamps(home(web, site))["index.html"] == before
    mend()
    assert web.open().export("mirror").count == 2
    assert links(home(web, site) / "index.html") == [f"{name}#top"]


async def test_damage_is_found_far_into_a_large_file(web):
    noise = {f"/{n}": Reply(random.Random(n).randbytes(2_000_000), type="application/zip") for n in range(5)}
    site = web.site({"/": page(*noise), **noise})
    await web.crawl(site)
    assert Wacz(web).result.notes == []
    damage(web, "response", site.url("/3"))
    assert replayable(Wacz(web)) == {"", "0", "1", "2", "4"}
