"""A program's chooser has its say on a link from each page that holds it."""

import pytest

from crawler.model import State
from tests.support.web import page


@pytest.mark.parametrize("trusted", ["/first", "/second"])
async def test_a_link_dropped_from_one_page_is_kept_from_another(web, trusted):
    site = web.site({"/": page("/first", "/second"), "/prize": page(), "*": page("/prize", "/junk")})
    asked = []

    def choose(url, referrer, depth):
        asked.append((url, referrer, depth))
        return depth == 1 or (url, referrer) == (site.url("/prize"), site.url(trusted))

    await web.crawl(site, choose_link=choose)
    assert sorted(site.paths) == ["/", "/first", "/prize", "/second"]
    assert {(site.url("/prize"), site.url(path), 2) for path in ("/first", "/second")} <= set(asked)
    assert (web.row(site, "/prize").state, web.row(site, "/junk").state) == (State.FETCHED, State.NOFOLLOW)


@pytest.mark.parametrize(("later_rank", "order"), [(0, ["/c", "/a", "/b"]), (90, ["/a", "/b", "/c"])])
async def test_a_better_rank_moves_up_a_link_that_is_nearly_due(web, later_rank, order):
    site = web.site({"/": page("/tips", "/a", "/b", "/c"), "/tips": page("/c"), "*": page()})
    await web.crawl(site, choose_link=ranking(site, ["/tips", "/a", "/b", "/c"], later_rank), delay=5)
    assert site.paths == ["/", "/tips", *order]


def ranking(site, paths, later_rank):
    """The front page's links rank in the order given, and those of any other page get `later_rank`."""
    ranks = {site.url(path): rank for rank, path in enumerate(paths, 10)}
    return lambda url, referrer, depth: ranks[url] if referrer == site.url() else later_rank


@pytest.mark.parametrize(("later_rank", "moves_up"), [(0, True), (900, False)])
async def test_a_link_far_back_in_the_queue_has_the_best_rank_given_to_it(web, monkeypatch, later_rank, moves_up):
    monkeypatch.setattr("crawler.run.frontier.BUFFERED", 8)
    paths = ["/tips", *(f"/{n}" for n in range(40))]
    site = web.site({"/": page(*paths), "/tips": page("/35"), "*": page()})
    await web.crawl(site, choose_link=ranking(site, paths, later_rank), delay=5)
    assert sorted(site.paths) == sorted(["/", *paths])
    assert site.paths.index("/35") < site.paths.index("/25" if moves_up else "/36")
    assert (site.paths.index("/35") < site.paths.index("/34")) == moves_up
