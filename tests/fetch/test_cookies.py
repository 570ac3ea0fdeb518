"""Cookies go back as a browser would send them, and a job keeps only those that it needs."""

import hashlib
import json
import pickle
import time

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from crawler import JobError
from crawler.fetch.cookies import Cookies
from tests.support.web import fan, page, redirect

HOME = "https://www.site.test/a/b"
PAST, FUTURE = "Thu, 01 Jan 1970 00:00:00 GMT", "Fri, 31 Dec 9999 23:59:59 GMT"


@pytest.fixture
def sent(tmp_path):
    """The header for a URL after some Set-Cookie lines. It must be the same in the next run."""

    def header(lines, to=HOME, set_by=HOME):
        cookies = Cookies(tmp_path / "cookies", None)
        cookies.accept(set_by, lines)
        cookies.save()
        assert Cookies(tmp_path / "cookies", None).header_for(to) == cookies.header_for(to)
        return cookies.header_for(to)

    return header


@pytest.mark.parametrize(
    "pair",
    ['a="b c"', r'a="\054\""', 'a={"b":[1, 2]}', "a=b=c==", "a[b]=1", "a b=c", "a=", "path=1", "$v=1", "alone", "é=名"],
)
def test_a_pair_is_not_changed(sent, pair):
    assert sent([f"{pair}; HttpOnly; Unknown=1"]) == pair


@pytest.mark.parametrize(
    ("lines", "header"),
    [
        ([" a\t= b ; Path = /"], "a=b"),
        (["a=\xa0b\x85"], "a=\xa0b\x85"),
        (["a=\udce9"], "a=\udce9"),
        (['a="b;c"'], 'a="b'),
        (["=x", "y"], "y"),
        (["", "=", ";a=1"], ""),
        (["a=1\r\nX-Evil: 1", "b=\0", "c=1; Path=/\x7f"], ""),
        (["a=" + "x" * 4096], ""),
        (["a=1; Path=/" + "x" * 1024], "a=1"),
        (["z=1", "a=1", "z=2"], "z=2; a=1"),
        (["z=1", "a=1", "z=; Max-Age=0", "z=2"], "a=1; z=2"),
        (["a=1; Path=/", "a=2; Path=/a/b", "a=3"], "a=2; a=3; a=1"),
        (["a=1", "a=2; Domain=www.site.test", "a=3; Domain=site.test"], "a=1; a=2; a=3"),
        (["__Secure-a=1", "__host-b=1; Secure", "__Host-c=1; Secure; Path=/; Domain=site.test", "=__Host-d=1"], ""),
        (["__Secure-a=1; Secure", "__Host-b=1; Secure; Path=/"], "__Secure-a=1; __Host-b=1"),
    ],
)
def test_lines_are_read_and_ordered_as_by_a_browser(sent, lines, header):
    assert sent(lines) == header


@pytest.mark.parametrize(
    ("attributes", "lives"),
    [
        *[(f"Expires={PAST}", False), ("expires=Thu, 01-Jan-70 00:00:01 GMT", False), (f"Expires={FUTURE}", True)],
        *[("Expires=Sun Nov  6 08:49:37 1994", False), ("Expires=1 January 1601 0:0:0", False), ("Expires=0", True)],
        *[("Expires=31 Feb 2001 00:00:00", True), (f"Expires={PAST}; Expires=never", False), ("Max-Age=-1", False)],
        *[(f"Max-Age=60; Expires={PAST}", True), (f"Expires={FUTURE}; Max-Age=0", False), ("Max-Age=0s", True)],
        *[("Max-Age=" + "9" * 999, True), ("Max-Age=-" + "9" * 999, False)],
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_date_in_the_past_deletes(sent, attributes, lives):
    assert sent(["a=old", f"a=new; {attributes}"]) == ("a=new" if lives else "")


def test_max_age_counts_from_when_it_was_set(sent, monkeypatch):
    sent(["a=1; Max-Age=60", "b=1; Max-Age=600"])
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    assert sent([]) == "b=1"


@pytest.mark.parametrize(
    ("set_by", "attributes", "to", "arrives"),
    [
        (HOME, "Domain=.Site.TEST", "https://x.y.site.test/a", True),
        (HOME, "Domain=", "https://x.www.site.test/a", False),
        (HOME, "", "https://site.test/a", False),
        (HOME, "", "http://www.site.test:8080/a?x", True),
        (HOME, "Secure", "http://www.site.test/a", False),
        ("http://www.site.test/", "Secure", HOME, False),
        (HOME, "Domain=shop.site.test", "https://shop.site.test/a", False),
        (HOME, "Domain=ite.test", HOME, False),
        (HOME, "Domain=test", HOME, False),
        ("https://www.github.io/", "Domain=github.io", "https://github.io/", False),
        ("https://github.io/", "Domain=github.io", "https://github.io/", True),
        ("https://github.io/", "Domain=github.io", "https://www.github.io/", False),
        ("http://127.0.0.1/", "Domain=127.0.0.1", "http://127.0.0.1/", True),
        ("http://127.0.0.1/", "Domain=0.0.1", "http://127.0.0.1/", False),
        ("http://[::1]/", "", "http://[::1]/", True),
        (HOME, "", "https://www.site.test/ab", False),
        (HOME, "Path=relative", "https://www.site.test/a/c", True),
        (HOME, "Path=/a/", "https://www.site.test/a", False),
        (HOME, "Path=/%C3%A9", "https://www.site.test/%C3%A9/x", True),
        (HOME, "Path=/a/b", "https://www.site.test/a%2Fb", False),
        ("https://site.test/a%20b/c?d/e", "", "https://site.test/a%20b/f", True),
    ],
)
def test_a_cookie_goes_only_where_it_belongs(sent, set_by, attributes, to, arrives):
    assert sent([f"a=1; {attributes}"], to, set_by) == ("a=1" if arrives else "")


def test_plain_http_cannot_replace_or_hide_a_secure_cookie(sent):
    sent(["a=safe; Secure; Path=/"])
    assert sent(["a=1; Path=/", "a=2; Domain=site.test", "b=1"], set_by="http://www.site.test/") == "a=safe; b=1"


def test_a_flood_of_cookies_is_bounded_and_spares_the_one_in_use(tmp_path):
    cookies = Cookies(tmp_path, None)
    cookies.accept(HOME, ["login=1; Path=/"])
    for number in range(500):
        assert cookies.header_for(HOME) == "login=1"
        cookies.accept(HOME, [f"seen=1; Path=/{number}"])
    cookies.save()
    assert [len(json.loads(file.read_text())) for file in tmp_path.iterdir()] == [180]


@given(st.lists(st.sampled_from([*'a=; "\r\n\0\udcff9-./', ";Domain=", ";Path=", ";Expires=", ";Max-Age=", PAST])))
def test_no_line_breaks_the_jar_or_the_request(pieces):
    cookies = Cookies(None, None)
    cookies.accept(HOME, ["".join(pieces)])
    assert not set(cookies.header_for(HOME)) & set("\r\n\0")


def file_of(folder, domain):
    return folder / f"{hashlib.sha256(domain.encode()).hexdigest()[:32]}.json"


def test_the_files_of_format_1_are_read(tmp_path):
    def saved(value, **fields):
        return {"value": value.strip('"'), "coded_value": value, "path": "/", **fields}

    old = {
        "site.test|": {
            "wide": saved('"a b"'),
            "gone": saved("1", expires_timestamp=1.0),
            "own": saved("1", host_only=True),
        },
        "www.site.test|/a b": {"deep": saved("1", path="/a b", secure=True, host_only=True)},
    }
    file_of(tmp_path, "site.test").write_text(json.dumps(old))
    header_for = Cookies(tmp_path, None).header_for
    assert header_for("https://www.site.test/a%20b/c") == 'deep=1; wide="a b"'
    assert header_for("http://www.site.test/a%20b/c") == 'wide="a b"'


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"a": 1}', b"null", pickle.dumps({})])
def test_a_damaged_file_or_a_pickle_is_named(tmp_path, content):
    file_of(tmp_path, "site.test").write_bytes(content)
    with pytest.raises(JobError, match=r"Delete it to go on without the cookies of site\.test"):
        Cookies(tmp_path, None).header_for(HOME)


async def test_a_crawl_sends_them_back_as_they_were_set(web, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    lines = ['q="a:b"; Secure; Domain=.Safe.test', "n=José", "n=2; Path=/x%20y", "nameless"]
    routes = {"/": page("/x%20y/z", headers={"Set-Cookie": lines}), "*": page()}
    site = web.site(routes, name="safe.test", certificate=authority.issue_cert("safe.test"))
    await web.crawl(site, ca_file=tmp_path / "ca.pem")
    assert site.hits[-1].headers["cookie"] == 'n=2; q="a:b"; n=José; nameless'


@pytest.fixture
def export(tmp_path):
    """A browser's cookies.txt, in which each cookie has the name of its domain."""
    domains = ["shop.test", ".shop.test", "mail.shop.test", "login.test", "bank.test", "late.test", "www.late.test"]
    lines = [f"{each}\t{str(each[0] == '.').upper()}\t/\tFALSE\t0\tof\t{each}\n" for each in domains]
    (tmp_path / "cookies.txt").write_text("".join(lines))
    return tmp_path / "cookies.txt"


def kept_in(job):
    return {cookie["value"] for file in (job / "cookies").iterdir() for cookie in json.loads(file.read_text())}


async def test_of_a_browsers_export_only_the_visited_hosts_are_kept(web, export):
    login = web.site(fan(0), name="login.test")
    shop = web.site({"/": page("/in"), "/in": redirect(login.url())}, name="shop.test")
    await web.crawl(shop, cookies=export, scope="any")
    assert shop.hits[-1].headers["cookie"] == "of=shop.test; of=.shop.test"
    assert login.hits[-1].headers["cookie"] == "of=login.test"
    assert kept_in(web.job) == {"shop.test", ".shop.test", "login.test"}


def test_those_of_an_expected_host_are_kept_before_any_visit(tmp_path, export):
    cookies = Cookies(tmp_path / "cookies", str(export))
    cookies.expect(["late.test", "unknown.test"])
    cookies.save()
    assert kept_in(tmp_path) == {"late.test", "www.late.test"}


async def test_what_the_site_has_changed_is_not_taken_from_the_export_again(web, export):
    changes = {"Set-Cookie": ["of=new", "of=; Domain=shop.test; Max-Age=0"]}
    shop = web.site({"/": page("/a", headers=changes), "/a": page()}, name="shop.test")
    await web.crawl(shop, cookies=export)
    assert shop.hits[-1].headers["cookie"] == "of=new"


async def test_an_export_given_once_serves_a_seed_that_a_later_run_first_visits(web, export):
    first, late = web.site(fan(0), name="shop.test"), web.site(fan(0), name="late.test")
    await web.crawl(first, late, cookies=export, resolve=["shop.test:127.0.0.1"])  # so late.test is not found
    export.unlink()
    await web.resume()
    assert {hit.headers.get("cookie") for hit in late.hits} == {"of=late.test"}
    assert "bank.test" not in kept_in(web.job)


async def test_bytes_that_are_not_utf_8_go_back_too(web):
    site = web.site({"/": page("/a", headers={"Set-Cookie": "n=Jos\udce9"}), "/a": page()})
    await web.crawl(site)
    assert site.hits[-1].headers["cookie"] == "n=Jos\udce9"
