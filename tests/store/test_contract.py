"""One job's life, which must go the same way on both stores.

`pytest --postgres tests/run/test_scope.py tests/run/test_passes.py` puts more of the tests on PostgreSQL.
"""

import json
import os
import secrets

import pytest

from crawler.export.formats import FORMATS
from crawler.model import State
from tests.support.web import ANY, Reply, fan, in_turn, page, redirect, text


@pytest.fixture(params=["sqlite", "postgres"], autouse=True)
def store(request, web):
    web.store = request.getfixturevalue("postgres").url if request.param == "postgres" else None


async def test_queues_keep_their_order_across_runs_and_failures_go_to_the_back(web):
    site = web.site({**fan(4), "/1": in_turn(Reply(status=500), page())}, f"{ANY}Disallow: /3")
    await web.crawl(site, max_pages=2)
    summary = await web.resume(max_pages="none")
    assert site.paths == ["/", "/0", "/1", "/2", "/1"]
    assert summary.progress.urls == {State.FETCHED: 4, State.DISALLOWED: 1}


async def test_clocks_and_rules_outlive_a_run(web):
    keeper = web.site({"/rules": text(f"{ANY}Crawl-delay: 3600")})
    site = web.site(fan(1), redirect(keeper.url("/rules")))
    assert (await web.crawl(site)).exit_status == 3
    assert (await web.resume(max_wait="2h")).exit_status == 0
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/0"]
    assert min(site.gaps) >= 3600


async def test_a_better_route_and_a_wider_scope_read_stored_links(web):
    site = web.site({"/a/": page("1", "/b"), "/a/1": page("2"), "*": page()})
    await web.crawl(site.url("/a/"), max_depth=1)
    await web.crawl(site.url("/a/"), max_depth=2, scope="host")
    assert sorted(site.paths) == ["/a/", "/a/1", "/a/2", "/b"]


async def test_the_longest_urls_and_the_oddest_text_are_stored(web):
    path = f"/{secrets.token_hex(2000)}"
    site = web.site({"/": page(path, path, title="'\"\\ \0 ☃"), path: page()}, b"\0\xff\nUser-agent: *\nAllow: /")
    await web.crawl(site)
    assert web.open().why(site.url(path)).state == State.FETCHED
    assert next(web.open().pages()).title == "'\"\\ \ufffd ☃"


async def test_a_cookie_brings_a_redirect_back_once(web):
    site = web.site({"/": in_turn(redirect("/", **{"Set-Cookie": "a=b"}), page())})
    await web.crawl(site)
    assert web.row(site).state is State.FETCHED


async def test_a_short_warc_is_fetched_again(web):
    site = web.site(fan(2))
    await web.crawl(site)
    os.truncate(next((web.job / "warc").iterdir()), 10)
    assert (await web.resume()).progress.captured == 3
    assert len(site.paths) == 6


async def test_passes_and_every_view(web, tmp_path):
    site = web.site({"/": page("/same", "/edited", "/gone", "/lost", "/no"), "/same": page(title="same")})
    site.routes |= {"/robots.txt": text(f"{ANY}Disallow: /no"), "/edited": page(title="1"), "/gone": page(title="g")}
    await web.crawl(site, view="mirror")
    between = web.clock.now().utc
    site.routes |= {"/edited": page(title="2"), "/gone": Reply(status=410)}
    assert (await web.update()).exit_status == 0

    job = web.open()
    assert {(each.change, each.url) for each in job.changes()} == {
        ("changed", site.url("/edited")),
        ("gone", site.url("/gone")),
    }
    assert [each.title for each in job.pages(prune=True)] == ["t", "same", "2"]
    assert [each.title for each in job.pages(as_of=between)] == ["t", "same", "1", "g"]
    assert {link.url for link in job.broken_links()} == {site.url("/gone"), site.url("/lost")}
    assert "line 2" in job.why(site.url("/no")).outcome
    assert [host.host for host in job.status().hosts] == [site.name]
    assert job.audit().passed
    assert all(job.export(format, tmp_path / format).count for format in FORMATS)
    assert len([json.loads(line) for line in (tmp_path / "jsonl").read_text().splitlines()]) == 6
    assert (await job.refresh_robots(site.name)).requeued == 1


async def test_a_bad_pass_leaves_the_old_captures_in_force(web):
    site = web.site({**fan(4), "*": lambda hit: page(title=hit.path)})
    await web.crawl(site)
    site.routes = {"*": page(title="Log in")}
    for _ in range(2):
        assert (await web.update()).is_bad_pass
        assert [each.title for each in web.open().pages()] == ["t", "/0", "/1", "/2", "/3"]
