"""robots.txt as the servers see it asked for and obeyed, over days of a fake clock."""

import gzip

import pytest

from crawler.model import Ending, State
from crawler.units import DAY, HOUR
from tests.support.web import ANY, Reply, fan, in_turn, page, redirect, text


async def test_a_disallowed_url_is_never_asked_for_and_its_line_is_recorded(web):
    site = web.site({"/": page("/no", "/yes"), "*": page()}, f"{ANY}Disallow: /no")
    await web.crawl(site)
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/yes"]
    assert web.row(site, "/no").reason == 'robots.txt, line 2: "Disallow: /no"'


async def test_it_is_refreshed_at_24_hours_and_not_before(web):
    site = web.site(fan(10), f"{ANY}Crawl-delay: {3 * HOUR - 60}")
    await web.crawl(site, max_wait="forever")
    first, second = site.times("/robots.txt")
    assert second - first >= DAY
    assert all(hit.start - first < DAY for hit in site.hits if hit.start < second)
    assert len(site.paths) == 11


async def test_the_copy_outlives_a_run_but_not_a_day(web):
    site = web.site(fan(5), f"{ANY}Disallow: /no")
    await web.crawl(site, max_pages=1)
    web.clock.skipped += DAY - 60
    await web.resume()
    assert len(site.times("/robots.txt")) == 1
    web.clock.skipped += 120
    site.hits.clear()
    await web.resume()
    assert site.hits[0].path == "/robots.txt"


async def test_queued_urls_are_judged_by_the_rules_at_their_turn(web):
    delay = f"{ANY}Crawl-delay: {13 * HOUR}\n"
    site = web.site(fan(2), in_turn(text(f"{delay}Disallow: /0"), text(f"{delay}Disallow: /1")))
    await web.crawl(site, max_wait="forever")
    assert site.paths == ["/", "/0"]


async def test_a_delay_of_a_day_makes_progress(web):
    site = web.site(fan(1), f"{ANY}Crawl-delay: 86400")
    assert (await web.crawl(site)).exit_status == 3
    for _ in range(3):
        web.clock.skipped += 7 * DAY
        summary = await web.resume()
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/robots.txt", "/0"]
    assert summary.exit_status == 0


async def test_a_delay_of_a_day_makes_progress_within_one_run(web):
    site = web.site(fan(0), f"{ANY}Crawl-delay: 86400")
    await web.crawl(site, max_wait="forever")
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/"]
    assert min(site.gaps) >= DAY


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410])
async def test_4xx_means_no_rules(web, status):
    site = web.site(fan(1), text(f"{ANY}Disallow: /", status=status))
    await web.crawl(site)
    assert site.paths == ["/", "/0"]


async def not_http(writer):
    writer.write(b"this is not HTTP\r\n\r\n")


@pytest.mark.parametrize(
    "reply",
    [
        text("", status=429),
        text("", status=500),
        Reply(hang_up=True),
        Reply(raw=not_http),
        text(f"{ANY}Allow: /\nDisallow: /x", cut_at=20),
        text(gzip.compress(b"User-agent: *\nDisallow: /x")[:-12], headers={"Content-Encoding": "gzip"}),
        redirect("file:///etc/passwd"),
    ],
)
async def test_an_unreadable_file_means_fetch_nothing_until_it_is_read(web, reply):
    site = web.site(fan(0), reply)
    summary = await web.crawl(site)
    assert (site.paths, web.row(site).state, summary.exit_status) == ([], State.QUEUED, 1)
    assert [round(gap) for gap in site.gaps] == [2, 6, 18]
    site.routes["/robots.txt"] = text("")
    assert (await web.resume()).exit_status == 0
    assert site.paths == ["/"]


async def test_the_last_good_copy_serves_for_30_days(web):
    site = web.site({"/": page("/no"), "*": page()}, in_turn(text(f"{ANY}Disallow: /no"), text("", status=500)))
    await web.crawl(site)
    web.clock.skipped += 29 * DAY
    await web.update()
    assert site.paths == ["/", "/"]
    web.clock.skipped += 2 * DAY
    await web.update()
    assert site.paths == ["/", "/"]


@pytest.mark.parametrize(("hops", "paths"), [(5, []), (6, ["/"])])
async def test_five_redirects_are_followed_and_a_sixth_means_no_rules(web, hops, paths):
    chain = {f"/r{n}": redirect(f"/r{n + 1}") for n in range(1, hops)} | {f"/r{hops}": text(f"{ANY}Disallow: /")}
    site = web.site({"/": page(), **chain}, redirect("/r1"))
    await web.crawl(site, delay=3)
    assert [path for path in site.paths if not path.startswith("/r")] == paths
    assert min(site.gaps) >= 3


async def test_a_redirect_loop_means_no_rules(web):
    site = web.site(fan(0), redirect("/robots.txt"))
    await web.crawl(site)
    assert site.paths == ["/"]


async def test_a_hop_to_another_host_waits_for_that_host_and_needs_no_verdict(web):
    other = web.site({**fan(2), "/rules": text(f"{ANY}Disallow: /0")}, f"{ANY}Crawl-delay: 100\nDisallow: /rules")
    site = web.site(fan(2), redirect(other.url("/rules")))
    summary = await web.crawl(other, site, delay=1)
    assert (site.paths, summary.ending) == (["/", "/1"], Ending.DONE)
    assert "/rules" in other.paths
    assert min(other.gaps) >= 100


async def test_a_hop_to_a_host_that_is_not_crawled(web):
    other = web.site({"/rules": text(f"{ANY}Disallow: /0")})
    site = web.site(fan(2), redirect(other.url("/rules")))
    await web.crawl(site)
    assert (site.paths, other.paths) == (["/", "/1"], ["/rules"])


async def test_a_hop_to_a_private_address_is_refused(web):
    inner = web.site({"/rules": text("")}, name="localhost")
    site = web.site(fan(0), redirect(inner.url("/rules")))
    await web.crawl(site)
    assert (site.paths, inner.hits) == ([], [])


async def test_an_origin_that_redirects_to_the_file_of_another_shares_its_one_fetch(web):
    new = web.site(fan(1), f"{ANY}Disallow: /0", name="www.moved.test")
    old = web.site({"/": redirect(new.url())}, redirect(new.url("/robots.txt")), name="moved.test")
    await web.crawl(old)
    assert [hit.path for hit in new.hits] == ["/robots.txt", "/"]


async def test_each_origin_has_its_own_file(web):
    first = web.site(fan(2), f"{ANY}Disallow: /0", name="one.test")
    second = web.site(fan(2), f"{ANY}Disallow: /1", name="one.test")
    await web.crawl(first, second)
    assert (first.paths, second.paths) == (["/", "/1"], ["/", "/0"])


async def test_one_origins_broken_file_does_not_stop_the_others(web):
    broken, working = web.site({}, text("", status=500), name="one.test"), web.site(fan(9), name="one.test")
    assert (await web.crawl(broken, working)).exit_status == 3
    assert len(working.paths) == 10


async def test_an_endless_file_is_read_to_500_kib(web):
    async def endless(writer):
        writer.write(f"HTTP/1.1 200 OK\r\n\r\n{ANY}Disallow: /0\n".encode())
        while True:
            writer.write(b"# filler\n" * 1000)
            await writer.drain()

    site = web.site(fan(2), Reply(raw=endless))
    await web.crawl(site)
    assert site.paths == ["/", "/1"]


async def test_a_link_to_the_file_does_not_fetch_it_again(web):
    site = web.site({"/": page("/robots.txt")}, "")
    await web.crawl(site)
    assert len(site.times("/robots.txt")) == 1
