"""When the scope changes, stored pages are read again, by the same rules as fresh ones."""

import pytest

from crawler.content import html
from crawler.content.reading import HEAVY
from crawler.model import State
from tests.support.web import page


@pytest.mark.parametrize("change", [{"scope": "host"}, {"max_depth": 50}, {"exclude": r"\.zip$"}], ids=str)
@pytest.mark.parametrize(
    "trap",
    [page("left/", "up/", "right/"), lambda hit: page("again/", body=hit.path)],
    ids=["the same page in each folder", "a repeated segment"],
)
async def test_a_trap_stays_shut(web, trap, change):
    def trapped():
        return {url for url, item in web.items().items() if item.row.state is State.TRAP}

    site = web.site({"*": trap})
    await web.crawl(site.url("/maze/"), max_depth=40)
    before = trapped()
    site.hits.clear()
    await web.resume(**change, max_pages=50)
    assert site.paths == []
    assert trapped() == before != set()


async def test_a_large_page_gives_its_links_and_is_parsed_in_another_process(web, monkeypatch):
    large = page(body=f"<p>{'word ' * (HEAVY // 4)}<a href='/from-large'>last</a>")
    site = web.site({"/docs/": page("large", "/from-small"), "/docs/large": large, "*": page()})
    await web.crawl(site.url("/docs/"))
    site.hits.clear()
    parsed_here, parse = [], html.parse_html

    def watched(data, *rest, **options):
        parsed_here.append(len(data))
        return parse(data, *rest, **options)

    monkeypatch.setattr(html, "parse_html", watched)
    await web.resume(scope="host", extra_processes=0)
    assert sorted(site.paths) == ["/from-large", "/from-small"]
    assert 0 < max(parsed_here) < HEAVY
