"""What a response's head, or the start of its body, means for the copy."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.copies import contents, home, links, stamps
from tests.support.damage import damage
from tests.support.web import Reply, page, redirect

DATA = "application/octet-stream"


def download(disposition, type=DATA, body=b"PK\3\4\0"):
    return Reply(body, type=type, headers={"Content-Disposition": disposition})


@pytest.mark.parametrize(
    ("path", "reply", "name"),
    [
        ("/get.php?id=1", download('attachment; filename="a; b.ods"'), "get.php@id=1.ods"),
        ("/files/7", download("inline; FILENAME=data.tar.gz"), "files/7.tar.gz"),
        ("/dl.action", download("attachment; filename*=UTF-8''%C4%9F%2Edocx; filename=g.txt"), "dl.action.docx"),
        ("/f", download("attachment; filename=g.txt; filename*=nonsense''%C4%9F.docx"), "f.docx"),
        ("/f", download('attachment; filename="Iğdır raporu.xlsx"'), "f.xlsx"),
        ("/export.php", download("attachment; filename=a.csv", "text/html", b"a,b\n1,<2\n"), "export.php.csv"),
        ("/f", download("attachment; filename=a.doc", "application/pdf"), "f.pdf"),
        ("/f.zip", download("attachment; filename=a.exe"), "f.zip"),
        ("/f", download('attachment; filename="../../.x/y.z"'), "f.z"),
        ("/f", download('attachment; filename="a.b/../\x1b"'), "f"),
        ("/f", download("attachment; filename=page.html"), "f"),
        ("/f", download("attachment; filename*0*=a; filename*=b; filename*" + "9" * 1900), "f"),
    ],
)
async def test_a_download_takes_the_ending_of_its_own_name(web, path, reply, name):
    site = web.site({"/": page(path), path: reply})
    await web.crawl(site, view="mirror")
    files = contents(home(web, site))
    assert (set(files), files.get(name)) == ({"index.html", name}, reply.body)
    assert links(home(web, site) / "index.html") == [name]


async def test_a_download_keeps_its_file_when_its_next_record_is_damaged(web):
    site = web.site({"/": page("/f"), "/f": download("attachment; filename=a.ods")})
    await web.crawl(site)
    web.open().export("mirror")
    await web.update()
    damage(web, "revisit", site.url("/f"))
    web.open().export("mirror")
    assert set(contents(home(web, site))) == {"index.html", "f.ods"}


@pytest.mark.parametrize("stored_as_html", [False, True])
async def test_a_binary_file_that_is_labelled_html_keeps_its_bytes(web, stored_as_html):
    bodies = {"/photo": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff", "/a.pdf": b"%PDF-1.7\n%\xe2\xe3\n<title>x</title>\0"}
    site = web.site({"/": page(*bodies), **{path: Reply(body) for path, body in bodies.items()}})
    await web.crawl(site, store=None)
    if stored_as_html:  # as release 0.1.0 did
        with closing(sqlite3.connect(web.job / "crawl.db")) as database, database:
            database.execute("UPDATE captures SET media_type = 'text/html'")
    web.open().export("mirror")
    files = contents(home(web, site))
    assert [files.get("photo.png"), files.get("a.pdf")] == list(bodies.values())


async def test_a_redirect_gives_its_fragment_as_in_a_browser(web):
    routes = {
        "/one": redirect("/rules#dogs"),
        "/first": redirect("/plain#cats"),
        "/last": redirect("/one#cats"),
        "/plain": redirect("/rules"),
        "/odd": redirect("/rules#a b')\"ğ"),
    }
    site = web.site({"/": page("/one#own", "/first", "/last", "/plain#own", "/odd"), "/rules": page(), **routes})
    await web.crawl(site, view="mirror")
    fragments = ["dogs", "cats", "dogs", "own", "a%20b%27%29%22%C4%9F"]
    assert links(home(web, site) / "index.html") == [f"rules.html#{each}" for each in fragments]
    site.routes["/one"] = redirect("/rules#mice")
    await web.update()
    assert links(home(web, site) / "index.html")[0] == "rules.html#mice"
    before = stamps(web.job / "site")
    for warc in (web.job / "warc").iterdir():
        warc.write_bytes(b"?")
    web.open().export("mirror")
    assert stamps(web.job / "site") == before
    assert not (web.job / ".damaged").exists()


async def test_a_forwarding_page_leads_to_the_section(web):
    site = web.site({"/": page("/dogs", "/rules"), "/dogs": page(body="dogs"), "/rules": page(body="rules")})
    await web.crawl(site, view="mirror")
    site.routes["/dogs"] = redirect("/rules#dogs", 301)
    await web.update()
    assert set(links(home(web, site) / "dogs.html")) == {"rules.html#dogs"}


@pytest.mark.parametrize(
    ("field", "content"),
    [("0; URL='/new#top'", "0; url=new.html#top"), ("5,new", "5; url=new.html"), ("60", None), ("0;url=data:,x", None)],
)
async def test_a_page_with_a_refresh_header_forwards(web, field, content):
    site = web.site({"/": page("/old", "/new"), "/old": page(headers={"Refresh": field}), "/new": page(body="new")})
    await web.crawl(site, view="mirror")
    old = (home(web, site) / "old.html").read_text()
    assert f'<meta http-equiv="refresh" content="{content}">' in old if content else "refresh" not in old
