"""Awkward mixes of redirects, dead origins, pauses and passes."""

import asyncio
import ssl
import tracemalloc

import pytest
import trustme

from crawler.fetch import connections
from crawler.model import Ending
from crawler.units import DAY
from tests.support.web import ANY, Reply, fan, in_turn, page, redirect, text


def dead_origin(web, name):
    site = web.site({}, name=name)
    web.stop(site)
    return site


async def test_redirected_robots_with_retry_after_ends(web):
    busy = Reply(status=503, headers={"Retry-After": "5"})
    site = web.site({"/real.txt": busy, "*": page()}, redirect("/real.txt", 301))
    summary = await web.crawl(site, max_time="10m")
    assert summary.ending is not Ending.MAX_TIME, len(site.hits)


async def test_an_expired_domain_does_not_stop_later_passes(web, names):
    good, gone = web.site(fan(1), ""), web.site(fan(1), "", name="gone.example")
    names["gone.example"] = ["127.0.0.1"]
    await web.crawl(good, gone)
    del names["gone.example"]
    endings = []
    for _ in range(3):
        web.clock.skipped += 2 * DAY
        endings.append((await web.crawl(good, gone, max_wait="2m")).ending)
    assert len(good.times("/")) == 4, endings


async def test_dead_side_origins_are_no_outage(web):
    sites = [web.site({"/": page(dead_origin(web, name).url("/x"))}, "", name=name) for name in ("a.test", "b.test")]
    summary = await web.crawl(*sites)
    assert summary.ending is Ending.DONE


async def test_dead_side_origins_do_not_set_the_host_aside(web):
    dead = [dead_origin(web, "a.test").url("/x") for _ in range(4)]
    site = web.site({"/": page("/1", *dead), "/1": page("/2"), "/2": page()}, "", name="a.test")
    await web.crawl(site, delay=1)
    assert site.paths[-1] == "/2"


async def test_one_dead_side_origin_does_not_hide_later_links(web):
    a = web.site({"/": page(dead_origin(web, "a.test").url("/x")), "/late": page()}, "", name="a.test")
    b = web.site({"/": page(a.url("/late"))}, f"{ANY}Crawl-delay: 60")
    await web.crawl(a, b, delay=1)
    assert "/late" in a.paths


async def test_one_absurd_pause_does_not_stop_updates_of_others(web):
    good = web.site(fan(0), "")
    bad = web.site({"/": Reply(status=429, headers={"Retry-After": "99999999999"})}, "")
    await web.crawl(good, bad)
    web.clock.skipped += 30 * DAY
    await web.update()
    assert len(good.times("/")) == 2, web.messages


async def test_last_good_copy_serves_a_slow_site(web):
    site = web.site(fan(16), in_turn(text(f"{ANY}Crawl-delay: 7200"), Reply(status=500)))
    await web.crawl(site, max_wait="3h")
    assert len(set(site.paths)) == 17, [hit.path for hit in site.hits]


async def test_the_middle_of_a_robots_chain_is_asked_once(web):
    # http://a -> https://a -> https://www.a
    last = web.site(fan(0), "", name="www.a.test")
    middle = web.site({"/": redirect(last.url(), 301)}, redirect(last.url("/robots.txt"), 301), name="a.test")
    first = web.site({"/": redirect(middle.url(), 301)}, redirect(middle.url("/robots.txt"), 301), name="a.test")
    await web.crawl(first, delay=1)
    assert [len(s.times("/robots.txt")) for s in (first, middle, last)] == [1, 1, 1]


async def test_a_late_link_to_the_redirecting_origin_does_not_refetch_robots(web):
    main = web.site({}, f"{ANY}Crawl-delay: 400", name="a.test")
    old = web.site({"/x": redirect(main.url(), 301)}, redirect(main.url("/robots.txt"), 301), name="a.test")
    main.routes["/"] = page(old.url("/x"))
    await web.crawl(main)
    assert len(main.times("/robots.txt")) == 1


async def test_no_lane_sends_during_a_pause(web, monkeypatch):
    real, calls = connections._PinnedResolver.resolve, []

    async def slow_connection(self, *arguments, **options):
        calls.append(1)
        await asyncio.sleep(0.5 if len(calls) > 1 else 0)
        return await real(self, *arguments, **options)

    monkeypatch.setattr(connections._PinnedResolver, "resolve", slow_connection)
    site = web.site(fan(4) | {"/0": in_turn(Reply(status=429, headers={"Retry-After": "60"}), page())}, "")
    await web.crawl(site, per_host=4)
    paused = next(hit.end for hit in site.hits if hit.status == 429)
    assert [hit.path for hit in site.hits if paused + 0.2 < hit.start < paused + 60] == []


async def test_a_bare_seed_survives_one_failed_connection(web, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("a.test").configure_cert(tls)
    site = web.site({}, "", name="a.test")

    async def to_https(writer):  # https works from now on, and http redirects to it
        web._servers[site].close()
        web._servers[site] = await asyncio.start_server(site.serve, "127.0.0.1", site.port, ssl=tls)
        writer.write(f"HTTP/1.1 301 X\r\nLocation: https://a.test:{site.port}/\r\nContent-Length: 0\r\n\r\n".encode())

    site.routes["/"] = in_turn(Reply(raw=to_https), page())
    summary = await web.crawl(f"a.test:{site.port}", ca_file=tmp_path / "ca.pem")
    assert summary.has_captures, {url: item.row.state for url, item in web.items().items()}


async def test_a_hop_to_a_host_set_aside_is_not_stuck(web):
    b = web.site({"*": Reply(status=500), "/a.txt": text("")}, "")
    a = web.site(fan(0), redirect(b.url("/a.txt")))
    c = web.site({"/": page(a.url())}, f"{ANY}Crawl-delay: 60")
    await web.crawl(b, c, scope="any")
    assert a.paths == ["/"]


async def test_long_links_are_not_kept_in_memory(web):
    def long_links(hit):
        n = int(hit.path[1:] or 0)
        links = [f"http://elsewhere.test/{n}/{i}/{'x' * 100_000}" for i in range(20)]
        return page(*links, *([f"/{n + 1}"] if n < 30 else []))

    held = []
    site = web.site({"*": lambda hit: held.append(tracemalloc.get_traced_memory()[0]) or long_links(hit)}, "")
    tracemalloc.start()
    try:
        await web.crawl(site)
    finally:
        tracemalloc.stop()
    assert held[-1] - held[5] < 20e6


async def test_a_pause_with_a_slow_body_outlives_a_stop(web):
    async def slow(writer):
        writer.write(b"HTTP/1.1 429 X\r\nRetry-After: 3600\r\nContent-Length: 10\r\n\r\n")
        await asyncio.sleep(4)

    site = web.site({"/": in_turn(Reply(raw=slow), page())}, "")
    await web.crawl(site, max_time=1)
    await web.resume(max_time="none")
    assert site.paths == ["/"]


async def test_the_cron_line_too_gets_past_an_absurd_pause(web):
    good, bad = web.site(fan(0)), web.site({"/": Reply(status=429, headers={"Retry-After": "99999999999"})})
    for _ in range(2):
        await web.crawl(good, bad)
    assert (good.paths, bad.paths) == (["/", "/"], ["/"])


async def test_a_slow_host_goes_on_where_it_was_in_a_new_pass(web):
    quick, slow = web.site(fan(0)), web.site(fan(2), f"{ANY}Crawl-delay: 3600")
    await web.crawl(quick, slow)
    for _ in range(3):
        web.clock.skipped += 3600
        await web.update()
    assert (len(quick.paths), slow.paths) == (4, ["/", "/0", "/1"])


@pytest.mark.parametrize("target", ["/robots.txt", "/rules"])
async def test_two_hosts_whose_robots_redirect_to_each_other(web, target):
    first, second = web.site(fan(0)), web.site(fan(0))
    for site, other in [(first, second), (second, first)]:
        site.routes["/robots.txt"] = site.routes["/rules"] = redirect(other.url(target))
    assert (await web.crawl(first, second, max_time="10m")).progress.captured == 2


async def test_a_hop_to_a_host_that_always_asks_for_a_pause_ends(web):
    busy = web.site({"/rules": Reply(status=429, headers={"Retry-After": "5"})})
    summary = await web.crawl(web.site(fan(0), redirect(busy.url("/rules"))), max_time="1h")
    assert summary.ending is Ending.DONE


async def test_a_site_that_comes_to_disallow_everything_fails_its_update(web):
    site = web.site(fan(1), in_turn(text(""), text(f"{ANY}Disallow: /")))
    await web.crawl(site)
    web.clock.skipped += DAY
    assert (await web.update()).exit_status == 1
