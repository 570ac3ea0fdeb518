"""What a crawl follows besides plain links, and what it takes for no link."""

import gzip
from hashlib import md5
from urllib.parse import unquote

import pytest

from crawler.model import Mark, State
from tests.run.test_scope import sitemap
from tests.support.web import Reply, page, text


def token(seed):
    return md5(str(seed).encode()).hexdigest()


@pytest.mark.parametrize(
    "front",
    [
        page(body="<script>count()</script>", headers={"Refresh": "3;URL=there"}),
        text("Moved", headers={"Refresh": "0; url=/there"}),
        page(head="<script>window.location.replace('/there')</script>"),
        page(head='<link rel="Alternate" hreflang="x-default" href="/there"><link rel="alternate" href="/feed">'),
        page(headers={"Link": '</there>; rel="alternate"; hreflang="fr"'}),
    ],
)
async def test_a_page_leads_on_without_an_anchor(web, front):
    site = web.site({"/": front, "*": page()})
    await web.crawl(site)
    assert site.paths == ["/", "/there"]
    assert not web.items()[site.url()].capture.marks & Mark.NEEDS_SCRIPT


async def test_a_shell_with_translations_and_handlers_still_needs_scripts(web):
    head = '<link rel=alternate hreflang=en href="/"><script>function leave() { location = "/bye" }</script>'
    site = web.site({"/": page(head=head)})
    await web.crawl(site)
    assert site.paths == ["/"]
    assert web.items()[site.url()].capture.marks & Mark.NEEDS_SCRIPT


async def test_modules_that_are_imported_later_are_requisites(web):
    code = text('button.onclick = () => import("./late.js")', type="text/javascript")
    site = web.site({"/": page(body="<script>import('/js/first.js')</script>"), "*": code})
    await web.crawl(site, requisites=True)
    assert site.paths == ["/", "/js/first.js", "/js/late.js"]


async def test_placeholders_are_not_requested_but_other_braces_are(web):
    templates = ["/a_{width}x.jpg", "{{ url }}", "/${item.id}", "/<%= id %>", "/?q={0}", "{% url a %}", "/{$id}"]
    honest = ["/?f={%22a%22:{%22b%22:1}}", "/{AF2504E0-4F89-11D3-9A0C-0305E82C3301}.pdf", "/?q={a{b}}", "/?f={a:1}"]
    honest += ["/tex?x^{2}", "/tex?a_{n}", "/tex?f=\\frac{{a}}{b}"]
    site = web.site({"/": page(*templates, *honest, "/b#{c}", body='<img data-src="/{size}/a.png">'), "*": page()})
    await web.crawl(site, requisites=True)
    assert [*map(unquote, site.paths)] == ["/", *map(unquote, honest), "/b"]


@pytest.fixture
def mapped(web):
    site = web.site({"*": page()})
    site.routes |= {
        "/d/": page("map", "sitemap.txt", "sitemap.html", "about", head='<link rel="sitemap" href="packed">'),
        "/d/map": sitemap(site.url("/d/part"), kind="sitemapindex"),
        "/d/part": sitemap(site.url("/d/1"), site.url("/outside")),
        "/d/packed": Reply(gzip.compress(sitemap(site.url("/d/2")).body.encode()), type="application/gzip"),
        "/d/sitemap.txt": text(site.url("/d/3")),
        "/d/sitemap.html": Reply('All pages: <a href="4">4</a>'),
        "/d/about": text(f"Write <urlset><url><loc>{site.url('/d/5')}</loc></url></urlset>"),
    }
    return site


@pytest.mark.parametrize(
    ("settings", "pages"),
    [({}, "1234"), ({"sitemaps": False}, "4"), ({"max_depth": 3}, "4"), ({"max_depth": 3, "sitemaps": True}, "1234")],
)
async def test_linked_sitemaps_are_read_within_the_scope(web, mapped, settings, pages):
    await web.crawl(mapped.url("/d/"), **settings)
    assert "".join(sorted(path[-1] for path in mapped.paths if path[-1].isdigit())) == pages
    assert "/outside" not in mapped.paths
    assert ("/d/packed" in mapped.paths) == ("2" in pages)


async def test_a_file_labelled_as_a_page_is_not_read_as_one(web):
    packed = gzip.compress(b"%PDF-1.5\n<a href='/inside'>" + bytes(50_000))
    site = web.site({"/": page("/get"), "/get": Reply(packed, headers={"Content-Encoding": "gzip"})})
    await web.crawl(site, max_page_size="10kB")
    row, capture, _ = web.items()[site.url("/get")]
    assert (site.paths, row.state, capture.media_type) == (["/", "/get"], State.FETCHED, "application/pdf")


async def test_a_forum_that_stamps_its_links_is_fetched_once(web):
    def topic(hit):
        return page(*(f"/topic?t={n}&s={token(hit.start)}" for n in range(6)), body=f"<p>Seen at {hit.start}")

    site = web.site({"*": topic})
    await web.crawl(site)
    assert site.paths == ["/", *(f"/topic?t={n}" for n in range(6))]


async def test_a_chain_of_stories_is_followed_to_its_end(web):
    paths = [f"/read?in=news&sid={token(n)}" for n in range(40)]
    site = web.site({path: page(*paths[n + 1 : n + 2], body=f"<p>Story {n}") for n, path in enumerate(paths)})
    await web.crawl(site.url(paths[0]), scope="host")
    assert site.paths == paths


async def test_a_forum_with_few_links_and_ever_new_ids_ends(web):
    def topic(hit):
        number = int(hit.path.partition("t=")[2][:1] or 0)
        return page(f"/topic?t={(number + 1) % 3}&sid={token(hit.path)}", body=f"<p>Topic {number}")

    site = web.site({"*": topic})
    await web.crawl(site, max_pages=50)
    assert {path[:10] for path in site.paths} == {"/", "/topic?t=0", "/topic?t=1", "/topic?t=2"}
    assert len(site.paths) <= 8


async def test_the_copy_of_a_forum_links_up(web):
    site = web.site({"*": lambda hit: page(*(f"/t{n}?sid={token(hit.path)}" for n in range(5)))})
    assert web.run("mirror", site).returncode == 0
    [front] = (web.job / "site").glob("*/index.html")
    assert all(f'href="t{n}.html"' in front.read_text() for n in range(5))


async def test_a_file_labelled_as_a_page_is_not_held_to_the_page_limit(web):
    site = web.site({"/": page("/file", "/page"), "/file": Reply(b"%PDF-1.5" + bytes(50_000))})
    site.routes["/page"] = page(body="x" * 50_000)
    await web.crawl(site, max_page_size="10kB")
    assert [web.row(site, path).state for path in ("/file", "/page")] == [State.FETCHED, State.TOO_LARGE]
