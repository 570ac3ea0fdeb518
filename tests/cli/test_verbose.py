"""What --verbose tells, and what it keeps to itself."""

import base64
import json

import pytest

from tests.support.web import ANY, page, redirect

FORMATS = pytest.mark.parametrize("format", ["text", "json"])


def logged(web, format, *arguments):
    result = web.run("crawl", *arguments, "--log-format", format)
    assert (result.returncode, result.stdout) == (0, "")
    lines = result.stderr.removesuffix("\n").split("\n")
    if format == "json":
        assert all({"time", "event"} <= json.loads(line).keys() for line in lines)
    return lines


def has(lines, *parts):
    return any(all(part in line for part in parts) for line in lines)


@pytest.fixture
def site(web):
    routes = {"/docs/": page("old", "no", "lost", "/shop"), "/docs/old": redirect("new"), "/docs/new": page()}
    return web.site(routes, f"{ANY}Disallow: /docs/no")


@FORMATS
def test_each_request_and_each_decision_is_logged(web, site, format):
    lines = logged(web, format, site.url("/docs/"), "--verbose")
    assert sum("GET " in line for line in lines) == len(site.hits) == 5
    assert all(has(lines, f"GET {site.url(hit.path)}: HTTP {hit.status}") for hit in site.hits)
    assert has(lines, f"url {site.url('/docs/no')}: disallowed", "Disallow: /docs/no")
    assert has(lines, f"link {site.url('/shop')}: out of scope")


@FORMATS
def test_without_it_none_is(web, site, format):
    lines = logged(web, format, site.url("/docs/"))
    assert len(site.hits) == 5
    assert [part for part in ("GET ", "url http", "link http", "/docs/new") if has(lines, part)] == []


@FORMATS
def test_no_header_value_login_or_cookie_is_shown(web, tmp_path, format):
    site = web.site({"/": page("/a", headers={"Set-Cookie": "id=hush-set", "X-Key": "hush-key"}), "/a": page()})
    (tmp_path / "cookies.txt").write_text(f"{site.name}\tFALSE\t/\tFALSE\t0\tmine\thush-file\n")
    seed, login = site.url().replace("//", "//me:hush-word@"), base64.b64encode(b"me:hush-word").decode()
    lines = logged(web, format, seed, "--verbose", "--header", "X-Key: hush-key", "--cookies", tmp_path / "cookies.txt")
    sent = " ".join(site.hits[-1].headers.values())
    assert all(secret in sent for secret in ("hush-set", "hush-file", "hush-key", login))
    assert has(lines, f"GET {site.url('/a')}")
    assert not has(lines, "hush") and not has(lines, login)


@FORMATS
def test_a_sites_control_characters_do_not_reach_the_terminal(web, format):
    steering = "\x1b[31m\x07\x9b\u202e"
    routes = {"/": page(f"/no{steering}x", "/go", title=steering), "/go": redirect("/\x9b\u202ex"), "*": page()}
    lines = logged(web, format, web.site(routes, f"{ANY}Disallow: /no{steering}x"), "--verbose")
    assert has(lines, "disallowed", "Disallow: /no", "[31m")
    assert [line for line in lines if not line.isprintable()] == []
