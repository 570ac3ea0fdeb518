"""The audit passes honest crawls, however awkward, and fails archives that were doctored."""

import gzip
import json
import re
from datetime import datetime

import pytest

from crawler.reports.audit import audit_of
from crawler.store.folder import JobFolder
from crawler.units import DAY, HOUR
from crawler.warc.write import warc_date
from tests.support.web import Reply, in_turn, page, redirect, text

ANY = "User-agent: *\n"


def fan(count, **reply):
    return {"/": page(*(f"/{n}" for n in range(count))), "*": page(**reply)}


def audit(web, host=None):
    return audit_of(JobFolder(web.job), host)


def kinds(result):
    return [breach.kind for receipt in result.receipts for breach in receipt.breaches]


def warc_of(web):
    [path] = (web.job / "warc").iterdir()
    return path


def doctor(web, url, change):
    """Pass the records of one URL through `change`."""
    records = re.split(rb"(?=WARC/1\.1\r\n)", gzip.decompress(warc_of(web).read_bytes()))[1:]
    target = f"WARC-Target-URI: {url}\r\n".encode()
    changed = [change(record) if target in record else record for record in records]
    assert changed != records
    warc_of(web).write_bytes(b"".join(gzip.compress(record) for record in changed if record))


def shifted(seconds):
    def shift(match):
        return warc_date(datetime.fromisoformat(match[0].decode()).timestamp() + seconds).encode()

    return lambda record: re.sub(rb"(?<=WARC-Date: )\S+", shift, record)


@pytest.fixture
async def site(web):
    web.clock.set("2030-01-01 06:00")
    site = web.site(fan(2), f"{ANY}Disallow: /no\nCrawl-delay: 10\nVisit-time: 0600-0845")
    await web.crawl(site, user_agent="ourbot", contact="us@example.org")
    return site


async def test_an_honest_crawl_gets_its_receipt_without_the_database(web, site):
    for path in web.job.glob("crawl.db*"):
        path.unlink()
    result = audit(web)
    [receipt] = result.receipts
    assert (result.passed, receipt.requests, receipt.robots_requests) == (True, len(site.hits), 1)
    assert receipt.user_agents == ["ourbot (+us@example.org)"]
    assert receipt.rules[0].asked == ["Crawl-delay of 10 s", "Visit-time 06:00-08:45 UTC"]
    assert receipt.least_gap >= receipt.least_gap_due == 10


@pytest.mark.parametrize(
    ("path", "change", "expected"),
    [
        ("/1", shifted(-2), ["too-soon"]),
        ("/1", lambda record: record.replace(b"/1\r\n", b"/no\r\n"), ["disallowed"]),
        ("/1", shifted(3 * HOUR), ["closed-window"]),
        ("/1", shifted(31 * DAY), ["no-robots"]),
        ("/0", lambda record: re.sub(rb"Duration: \d", b"Duration: 5", record), ["too-soon"]),
        ("/robots.txt", lambda record: b"", ["no-robots"] * 3),
    ],
    ids=["too soon", "disallowed path", "closed window", "ancient rules", "a long answer", "no rules read"],
)
async def test_a_doctored_archive_fails(web, site, path, change, expected):
    doctor(web, site.url(path), change)
    assert kinds(audit(web)) == expected
    command = web.run("audit", web.job)
    assert (command.returncode, command.stderr.startswith("Failed"), " breach" in command.stdout) == (
        1,
        True,
        True,
    )


async def test_a_file_does_not_govern_the_request_that_fetched_it_however_quick(web):
    web.clock.set("2030-01-01 12:00")
    site = web.site({}, f"{ANY}Visit-time: 0600-0845")
    await web.crawl(site)
    doctor(web, site.url("/robots.txt"), lambda record: re.sub(rb"Duration: \S+", b"Duration: 0", record))
    assert audit(web).passed


async def test_a_request_that_was_taken_out_is_missed(web, site):
    doctor(web, site.url("/0"), lambda record: b"" if b"WARC-Type: request" in record else record)
    assert not audit(web).passed


@pytest.mark.parametrize("settings", [{"delay": 10}, {"delay": 10, "per_host": 2}])
async def test_our_own_delay_is_checked_too(web, settings):
    site = web.site(fan(6))
    await web.crawl(site, **settings)
    assert audit(web).passed
    doctor(web, site.url("/5"), shifted(-5))
    assert set(kinds(audit(web))) == {"too-soon"}


async def test_a_retry_after_is_checked(web):
    site = web.site({"/": page("/0", "/1"), "/0": in_turn(text("", status=429, headers={"Retry-After": "60"}), page())})
    await web.crawl(site)
    assert audit(web).passed
    doctor(web, site.url("/1"), shifted(-30))
    assert kinds(audit(web)) == ["too-soon"]


async def test_an_unfinished_last_record_is_no_fault_but_damage_is(web, site):
    whole = warc_of(web).read_bytes()
    warc_of(web).write_bytes(whole[:-20])
    result = audit(web)
    assert (result.passed, result.requests, len(result.notes)) == (True, 4, 1)
    warc_of(web).write_bytes(whole[:1500] + bytes(50) + whole[1550:])
    result = audit(web)
    assert (result.passed, len(result.damage)) == (False, 1)


async def test_withheld_pages_and_ends_set_aside_are_counted(web):
    site = web.site({**fan(2), "/0": page(headers={"X-Robots-Tag": "noarchive"})})
    await web.crawl(site)
    last = web.items()[site.url()].capture
    cut, whole = last.id % 2**40 + last.length, warc_of(web).read_bytes()
    (web.job / "torn").mkdir()
    (web.job / "torn" / f"{warc_of(web).name}.from-{cut}").write_bytes(whole[cut:])
    warc_of(web).write_bytes(whole[:cut])
    result = audit(web)
    assert (result.passed, result.requests) == (True, len(site.hits))


async def test_each_request_is_judged_by_the_rules_of_its_day(web):
    rules = in_turn(text(f"{ANY}Disallow: /0"), text(f"{ANY}Disallow: /1\nCrawl-delay: 5"), text("", status=500))
    site = web.site(fan(2, headers={"ETag": '"a"'}), rules)
    await web.crawl(site)
    site.routes["/0"] = in_turn(page(headers={"ETag": '"a"'}), Reply(status=304))
    for _ in range(2):
        web.clock.skipped += 2 * DAY
        await web.update()
    [receipt] = audit(web).receipts
    assert (receipt.breaches, receipt.requests, len(receipt.rules), receipt.on_old_copy) == ([], len(site.hits), 2, 2)


def through_five_hops(web):
    chain = {f"/r{n}": redirect(f"/r{n + 1}") for n in range(1, 5)} | {"/r5": text(f"{ANY}Disallow: /no\nDisallow: /r")}
    return [web.site(fan(2) | chain, redirect("/r1"))]


def to_one_file_on_a_slow_host(web):
    other = web.site({"/": page(), "/rules": text(f"{ANY}Disallow: /no")}, f"{ANY}Crawl-delay: 100\nDisallow: /rules")
    return [web.site(fan(2), redirect(other.url("/rules"))), web.site(fan(2), redirect(other.url("/rules"))), other]


def to_a_file_that_is_not_asked_for_again(web):
    new = web.site({}, f"{ANY}Disallow: /no", name="www.moved.test")
    old = web.site(fan(2), redirect(new.url("/robots.txt")), name="moved.test")
    new.routes["/"] = page(old.url())
    return [old, new]


def packed(web):
    return [web.site(fan(2), text(gzip.compress(f"{ANY}Disallow: /no".encode()), headers={"Content-Encoding": "gzip"}))]


def after_a_broken_answer(web):
    rules = f"{ANY}Disallow: /no"
    return [web.site(fan(2), in_turn(text(rules, cut_at=len(rules) - 2), text("", status=429), text(rules)))]


@pytest.mark.parametrize(
    "build",
    [
        through_five_hops,
        to_one_file_on_a_slow_host,
        to_a_file_that_is_not_asked_for_again,
        packed,
        after_a_broken_answer,
    ],
)
async def test_the_rules_are_found_however_they_came(web, build):
    first, *others = build(web)
    is_borrowed = build is to_a_file_that_is_not_asked_for_again
    await web.crawl(*(others if is_borrowed else [first, *others]), delay=1)
    result = audit(web)
    assert (kinds(result), result.requests) == ([], sum(len(site.hits) for site in web.sites))
    doctor(web, first.url("/1"), lambda record: record.replace(b"/1\r\n", b"/no\r\n"))
    assert kinds(audit(web)) == ["disallowed"]


@pytest.mark.parametrize(
    "robots",
    [redirect("/robots.txt"), redirect("/"), f"{ANY}Crawl-delay: 86400", f"{ANY}Request-rate: 1/6h 0000-1159"],
    ids=["a loop", "to the front page", "a day's delay", "a rate"],
)
async def test_awkward_but_honest_crawls_pass(web, robots):
    site = web.site(fan(2), robots)
    await web.crawl(site, max_wait="forever")
    [receipt] = audit(web).receipts
    assert (receipt.breaches, receipt.on_old_copy, receipt.requests) == ([], 0, len(site.hits))


async def test_lanes_pass_only_where_the_site_sets_no_rate(web):
    site = web.site(fan(12, takes=0.05), f"{ANY}#rawl-delay: 1")
    await web.crawl(site, per_host=4)
    assert (audit(web).passed, audit(web).receipts[0].lanes) == (True, 4)
    doctor(web, site.url("/robots.txt"), lambda record: record.replace(b"#rawl", b"Crawl"))
    assert set(kinds(audit(web))) == {"too-soon"}


async def test_the_command_gives_one_hosts_receipt(web):
    ours, other = web.site(fan(1)), web.site(fan(1))
    await web.crawl(ours, other)
    shown = web.run("audit", web.job, "--host", ours.url())
    assert (shown.returncode, ours.name in shown.stdout, other.name in shown.stdout) == (0, True, False)
    assert str(web.job) not in shown.stdout
    assert json.loads(web.run("audit", web.job, "--json").stdout)["hosts"] == 2
    assert web.run("audit", web.job, "--host", "unknown.test").returncode == 2
    assert web.run("audit", web.job / "nothing").returncode == 2
