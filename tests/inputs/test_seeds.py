"""One seed, as typed or pasted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.inputs.seeds import parse_seed, without_logins
from crawler.urls import resolve


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("https://example.org", "https://example.org/"),
        ("HTTP://Example.ORG:80/a/../b#top", "http://example.org/b"),
        ("\u00a0 https://example.org/a\u200b\u00a0", "https://example.org/a"),
        ("“https://example.org/a”", "https://example.org/a"),
        ("<https://example.org/a>", "https://example.org/a"),
        ('"https://example.org/a",', "https://example.org/a"),
        ("- https://example.org/a", "https://example.org/a"),
        ("12. https://example.org/a", "https://example.org/a"),
        ("https://example.org/a  # ask ann@example.org", "https://example.org/a"),
        ("https://example.org/Paris,_Texas", "https://example.org/Paris,_Texas"),
        ("https://example.org/annual report.pdf", "https://example.org/annual%20report.pdf"),
        ("https://example.org/@ann", "https://example.org/@ann"),
        ("http://localhost:8080/u/ann@example.org", "http://localhost:8080/u/ann@example.org"),
        ("https://bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
        ("http://intranet/", "http://intranet/"),
    ],
)
def test_a_url_is_read_as_it_was_meant(text, url):
    seed = parse_seed(text)
    assert (seed.url, seed.bare, seed.login, seed.problem) == (url, False, None, None)


@pytest.mark.parametrize(
    "text",
    [
        *("example.org", "www.Example.org/a?b", "example.co.za", "пример.рф", "a.test:8443/", "example.org/@ann"),
        *("localhost:8080", "127.0.0.1:8080/a", "[::1]:8080", "example.org."),
    ],
)
def test_a_bare_domain_is_tried_with_https_first(text):
    seed = parse_seed(text)
    assert (seed.url, seed.bare) == (resolve(f"https://{text}"), True)


@pytest.mark.parametrize(
    "text",
    [
        *("ann@example.org", "mailto:ann@example.org", "Ann <ann@example.org>", "Contact:ann@example.org"),
        *("Total", "n/a", "e.g.", "j.smith", "report.pdf", "3.14", "2024", "12:30", "1.2.3", "01.02.2024", "-", ""),
        *("/example.org/a", "C:\\seeds.txt", "htp://example.org", "ftp://example.org/", "http//example.org"),
        *("https://", "https://https://example.org", "https://a..example.org/", "https://example.org,Alpha"),
        *("https://example.org/ https://example.com/", "https://example.org/a Home page", "see example.org"),
        "https://example.org/" + "a" * 4096,
    ],
)
def test_other_text_is_not_crawled(text):
    seed = parse_seed(text)
    assert seed.url is None
    assert seed.problem


def test_an_email_address_is_called_one():
    assert "e-mail" in parse_seed("ann@example.org").problem


def test_a_login_is_kept_apart_from_the_url():
    seed = parse_seed("https://ann:p%40ss@example.org/a")
    assert (seed.text, seed.url, seed.login) == ("https://example.org/a", "https://example.org/a", "ann:p@ss")


@pytest.mark.parametrize(
    "start", ["https://", "https:/", "https:", "https:\\\\", "htp://", "ftp://", "//", "", "x http://"]
)
@pytest.mark.parametrize(
    "password", ["SECRET", "SE/CRET", "12/CRET", "12#CRET", "SE?CRET", "SE@CRET", "SE CRET", "S//CRET"]
)
@pytest.mark.parametrize("end", ["example.org/a", "example.org:port/", ""])
def test_a_password_shows_nowhere_else(start, password, end):
    seed = parse_seed(f"{start}ann:{password}@{end}")
    assert "cret" not in f"{seed.text} {seed.url} {seed.problem}".lower()


def test_other_text_loses_its_logins_but_not_its_addresses():
    text = "ann@example.org https://a:SECRET@example.org b:SECRET@example.org (https://SECRET@example.org)"
    assert without_logins(text) == "ann@example.org …@example.org …@example.org …@example.org)"


PORTS = st.sampled_from(["", ":80", ":443", ":0443", ":8080", ":59999", ":65536"])
PIECES = st.sampled_from([*"/.?#%&=:;,'~-_aZ0^|", "%2e", "%2E", "..", "xn--", "org"])


@given(st.sampled_from(["http://", "https://", ""]), st.lists(PIECES, max_size=3), PORTS, st.lists(PIECES, max_size=8))
def test_the_quick_way_agrees_with_the_thorough_one(scheme, name, port, path):
    text = f"{scheme}{''.join(name)}a.org{port}/{''.join(path)}"
    quick, thorough = parse_seed(text), parse_seed(f" {text}")
    assert (quick.url, quick.bare) == (thorough.url, thorough.bare)
