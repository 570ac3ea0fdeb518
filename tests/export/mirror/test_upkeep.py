"""An offline copy from one export to the next."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from crawler import JobError, UsageError
from crawler.units import DAY
from tests.support.copies import article, contents, dead_links, home, links, magazine, stamps, touched
from tests.support.web import Reply, page, redirect

EXPORT = "import crawler, sys; crawler.Job(sys.argv[1]).export('mirror', extra_processes=0)"


async def test_an_export_of_an_unchanged_job_reads_no_record(web):
    await web.crawl(magazine(web), view="mirror")
    before = stamps(web.job / "site")
    for warc in (web.job / "warc").iterdir():
        warc.write_bytes(b"?")
    view = web.open().export("mirror")
    assert (view.count, view.notes) == (8, [])
    assert not (web.job / ".damaged").exists()
    assert stamps(web.job / "site") == before


async def test_lost_and_damaged_files_are_restored(web):
    site = magazine(web)
    await web.crawl(site, view="mirror")
    copy = web.job / "site"
    whole = contents(copy)
    (home(web, site) / "i.png").unlink()
    (home(web, site) / "a.html").write_bytes(b"<!doc")
    (copy / "index.html").unlink()
    before = stamps(copy)
    web.open().export("mirror")
    assert contents(copy) == whole
    assert len(touched(copy, before)) == 3
    shutil.rmtree(copy)
    web.open().export("mirror")
    assert contents(copy) == whole


async def test_a_page_is_rewritten_when_its_link_target_appears(web):
    site = web.site({"/": article("front", "/late", "/other"), "/other": article("other")})
    await web.crawl(site, view="mirror")
    before = stamps(home(web, site))
    site.routes["/late"] = page()
    await web.update()
    assert links(home(web, site) / "index.html") == ["late.html", "other.html"]
    assert touched(home(web, site), before) == {"index.html", "late.html"}


async def test_rsync_can_tell_a_change_that_keeps_size_and_date(web):
    dated = {"Last-Modified": "Sun, 06 Nov 1994 08:49:37 GMT"}
    site = web.site({"/": lambda hit: page(body=hit.earlier, headers=dated)})
    await web.crawl(site, view="mirror")
    before = (home(web, site) / "index.html").stat().st_mtime
    await web.update()
    assert (home(web, site) / "index.html").stat().st_mtime != before


async def test_old_names_stay_when_others_come_to_clash_with_them(web):
    site = web.site({"/": page("/Page", "/page", "/x.js"), "/page": page(title="old"), "/x.js": Reply(type="a/b")})
    await web.crawl(site, view="mirror")
    site.routes |= {"/Page": page("/x.js/map", title="new"), "/x.js/map": page()}
    await web.update()
    first, second, third = links(home(web, site) / "index.html")
    assert (second, third) == ("page.html", "x.js")
    assert first.lower() != second
    assert b"new" in (home(web, site) / first).read_bytes()
    assert dead_links(web.job / "site") == []


async def test_a_page_that_moves_leaves_a_forwarding_page_and_keeps_its_name(web):
    site = magazine(web)
    await web.crawl(site, view="mirror")
    before, routes = contents(home(web, site)), dict(site.routes)
    site.routes |= {"/a": redirect("/new/ants", 301), "/new/ants": article("ants")}
    await web.update()
    assert set(links(home(web, site) / "a.html")) == {"new/ants.html"}
    assert "new/ants.html" in links(home(web, site) / "index.html")
    site.routes = routes
    await web.update(prune=True)
    assert contents(home(web, site)) == before
    assert not (home(web, site) / "new").exists()


async def test_a_page_that_moves_to_its_own_file_name_takes_it_along(web):
    site = web.site({"/": page("/a"), "/a": page(title="old")})
    await web.crawl(site, view="mirror")
    site.routes |= {"/a": redirect("/a.html"), "/a.html": page(title="new")}
    await web.update()
    files = contents(home(web, site))
    assert set(files) == {"index.html", "a.html"}
    assert b"new" in files["a.html"]


async def test_a_page_that_becomes_withheld_leaves_the_copy_and_the_users_files_stay(web):
    site = web.site({"/": page("/d/a"), "/d/a": page(body="secret")})
    await web.crawl(site, view="mirror")
    (home(web, site) / "d/notes.txt").write_text("mine")
    site.routes["/d/a"] = page(body="secret", headers={"X-Robots-Tag": "noarchive"})
    await web.update()
    assert set(contents(home(web, site))) == {"index.html", "d/notes.txt"}
    assert links(home(web, site) / "index.html") == [site.url("/d/a")]
    assert site.url("/d/a") in links(web.job / "site/index.html")
    web.open().export("mirror", include_withheld=True)
    assert links(home(web, site) / "index.html") == ["d/a.html"]
    assert b"secret" in (home(web, site) / "d/a.html").read_bytes()


async def test_as_of_gives_the_site_as_it_was(web, tmp_path):
    site = magazine(web)
    await web.crawl(site, view="mirror")
    then, before = web.clock.now().utc, contents(home(web, site))
    web.clock.skipped += DAY
    site.routes |= {"/a": article("aphids", "/e"), "/e": page()}
    await web.update()
    web.open().export("mirror", tmp_path / "then", as_of=then)
    assert contents(tmp_path / "then" / home(web, site).name) == before
    assert web.open().export("mirror", as_of=then - DAY).count == 0
    assert (home(web, site) / "e.html").exists()


async def test_to_overwrites_nothing_of_the_users_or_of_another_job(web, tmp_path):
    await web.crawl(site := magazine(web))
    (mine := tmp_path / "www/index.html").parent.mkdir()
    mine.write_text("mine")
    for place in (mine, mine.parent, mine.parent):
        with pytest.raises(UsageError, match="Choose another --to"):
            web.open().export("mirror", place)
    assert mine.read_text() == "mine"
    mine.unlink()
    assert [web.open().export("mirror", mine.parent).count for _ in range(2)] == [6, 6]
    web.job = tmp_path / "other"
    await web.crawl(site)
    with pytest.raises(UsageError, match="another job"):
        web.open().export("mirror", mine.parent)


async def test_a_busy_or_broken_manifest_gets_a_clear_error(web):
    await web.crawl(magazine(web), view="mirror")
    with closing(sqlite3.connect(web.job / "site.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(JobError, match="Another export"):
            web.open().export("mirror")
    (web.job / "site.db").write_text("x" * 200)
    with pytest.raises(JobError, match="Delete it"):
        web.open().export("mirror")


def many_pages(edition):
    """Each edition changes every page, and links it to a new one."""
    return {
        "/": page(*(f"/{n}" for n in range(300))),
        **{f"/{n}": page(f"/new{edition}/{n}", title=n) for n in range(300)},
        "*": lambda hit: page(title=hit.path),
    }


async def test_several_processes_write_the_same_copy_as_one(web, tmp_path):
    await web.crawl(web.site(many_pages(1)))
    for workers in (0, 2):
        assert web.open().export("mirror", tmp_path / str(workers), extra_processes=workers).count == 601
        (tmp_path / str(workers) / ".mirror.db").unlink()
    assert contents(tmp_path / "0") == contents(tmp_path / "2")


async def test_a_fault_met_by_another_process_is_reported(web):
    await web.crawl(web.site(many_pages(1)))
    (warc,) = (web.job / "warc").iterdir()
    warc.write_bytes(warc.read_bytes()[:-2000])
    view = web.open().export("mirror", extra_processes=2)
    lost = [note for note in view.notes if "damaged" in note]
    assert 0 < len(lost) == 601 - view.count
    assert dead_links(web.job / "site") == []
    assert not (web.job / "site/.drafts").exists()


@pytest.mark.parametrize("first_sign", ["new2/0.html", "0.html"])
async def test_a_kill_during_the_export_leaves_a_whole_copy(web, tmp_path, first_sign):
    site, copy = web.site(many_pages(1)), web.job / "site"
    await web.crawl(site)
    web.open().export("mirror")
    old = contents(copy)
    site.routes = many_pages(2)
    await web.update()
    web.open().export("mirror", tmp_path / "new")
    new = {name: data for name, data in contents(tmp_path / "new").items() if name != ".mirror.db"}
    sign = home(web, site) / first_sign
    with subprocess.Popen([sys.executable, "-c", EXPORT, web.job]) as process:
        while process.poll() is None and not (sign.exists() and b"new2" in sign.read_bytes()):
            time.sleep(0.001)
        process.kill()
    left = {name: data for name, data in contents(copy).items() if not name.startswith(".drafts/")}
    assert set(old) <= set(left)
    assert all(data in (old.get(name), new[name]) for name, data in left.items())
    assert dead_links(copy) == []
    web.open().export("mirror")
    assert contents(copy) == new
    assert not (copy / ".drafts").exists()
