"""In a later pass, `async for` yields what `Job.pages()` believes."""

import pytest

from tests.support.copies import article, magazine
from tests.support.web import page


def titles(pages):
    return {each.url: each.title for each in pages}


@pytest.mark.parametrize(
    "wall",
    [page(title="Sign in"), lambda hit: page(title="Sign in", body=f"<!-- {hit.path} -->")],
    ids=["one body", "a token in each"],
)
async def test_a_login_wall_is_not_yielded_but_an_edit_on_another_site_is(web, wall):
    walled, *others = sites = [magazine(web) for _ in range(3)]
    await web.crawl(*sites)
    walled.routes = {"*": wall}
    others[0].routes["/a"] = article("aphids")
    crawl = web.prepare(*sites)
    yielded = titles([each async for each in crawl])
    assert crawl.summary.doubted_origins == [walled.url("")]
    assert yielded[others[0].url("/a")] == "aphids"
    assert yielded == {url: title for url, title in titles(web.open().pages()).items() if walled.name not in url}


async def test_a_new_edition_of_every_page_is_yielded(web):
    site = magazine(web)
    await web.crawl(site)
    site.routes = {"*": lambda hit: page(title=f"New {hit.path}", body=f"<p>Rewritten {hit.path}")}
    yielded = titles([each async for each in web.prepare(site)])
    assert yielded == titles(web.open().pages()) == {site.url(path): f"New {path}" for path in site.paths}
