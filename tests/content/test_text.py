"""What counts as a page's text."""

import pytest
import turbohtml

from crawler import UsageError
from crawler.content.text import checked_choice, chosen_parts, plain_text
from crawler.export.pages import pages_of
from tests.support.web import Reply, page, redirect, text

PROSE = "<p>" + "A sentence of the article, with commas, that goes on for a while. " * 8 + "</p>"
LINKS = "<ul>" + '<li><a href="/">Elsewhere</a>' * 3 + "</ul>"


def text_of(html, choice="auto"):
    return plain_text(chosen_parts(turbohtml.parse(html), choice))


@pytest.mark.parametrize(
    "furniture",
    [
        f"<nav>{LINKS}</nav>",
        f"<aside>{LINKS}</aside>",
        f'<div class="sidebar">{LINKS}</div>',
        "<footer>Elsewhere</footer>",
    ],
)
def test_auto_drops_navigation_and_keeps_headings_code_and_tables(furniture):
    html = f"<header><h1>Headline</h1></header>{furniture}<div>{PROSE}</div><pre>x = 1</pre><table><td>cell</table>"
    found = text_of(html)
    assert all(part in found for part in ["Headline", "A sentence", "x = 1", "cell"])
    assert "Elsewhere" not in found
    assert "Elsewhere" in text_of(html, "full")


@pytest.mark.parametrize("box", ['div class="sidebar"', 'div class="menu"', "aside", 'section id="navigation"'])
def test_a_box_of_prose_belongs_to_the_article_whatever_its_name(box):
    assert "Lentil soup" in text_of(f"{PROSE}<{box}>Lentil soup is served all day.")


@pytest.mark.parametrize(
    "html", ["سلام", "<nav><a href=/>سلام</a></nav>", "<footer>سلام", "<frameset><noframes><p>سلام</noframes>"]
)
def test_a_page_with_any_text_is_never_empty(html):
    assert text_of(html) == "سلام"


def test_main_is_the_bare_extraction_and_may_find_nothing():
    assert "Elsewhere" not in text_of(f"{LINKS}<div>{PROSE}</div>", "main")
    assert text_of("Hi", "main") == ""


def test_a_selector_takes_each_match_once_and_no_script():
    assert text_of("<div>a<div>b<script>c</script></div></div><p>d<div>e</div>", "div").split() == ["a", "b", "e"]


@pytest.mark.parametrize(
    ("typed", "advice"), [("mian", "mean main"), ("ful", "mean full"), ("AUTO", "mean auto"), ("content", '".content"')]
)
def test_a_mistyped_choice_is_not_taken_for_a_selector(typed, advice):
    with pytest.raises(UsageError, match=advice):
        checked_choice(typed)


@pytest.mark.parametrize("selector", ["ul", "H1", "article", "my-post", "body story", ".ful"])
def test_elements_and_longer_selectors_are_accepted(selector):
    assert checked_choice(selector) == selector


async def test_pages_are_read_after_the_snapshot_has_closed(web):
    body = "<title>Şehir</title><img src=/i.png><p>Iğdır".encode("cp1254")
    routes = {
        "/": redirect("/tr"),
        "/tr": Reply(body + b"<a href=/d.pdf></a><a href=/w></a>", type="text/html; charset=windows-1254"),
        "/d.pdf": text("%PDF", type="application/pdf", headers={"TDM-Reservation": "1"}),
        "/w": page(headers={"X-Robots-Tag": "noarchive"}),
        "/i.png": text("png", type="image/png"),
    }
    site = web.site(routes)
    await web.crawl(site, requisites=True)
    with web.open().catalog() as job:
        html, pdf = pages_of(job)
    assert (html.url, html.status, html.title, html.text, html.depth) == (site.url("/tr"), 200, "Şehir", "Iğdır", 0)
    assert html.body.startswith(body)
    assert (pdf.headers["content-type"], pdf.body, pdf.text, pdf.depth) == ("application/pdf", b"%PDF", None, 1)
    assert [signal.lower() for signal in pdf.signals] == ["tdm-reservation: 1"]
