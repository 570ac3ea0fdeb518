import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import urls

BASE = "https://example.org/a/b?c"


@pytest.mark.parametrize(
    ("reference", "url"),
    [
        ("../d#e", "https://example.org/d"),
        ("?x=%26 y", "https://example.org/a/b?x=%26%20y"),
        ("//Bücher.example:443", "https://xn--bcher-kva.example/"),
        (" \\d\n/%2e%2e/e ", "https://example.org/e"),
        ("http://ann:p@ss@example.com/@ann", "http://example.com/@ann"),
        *[
            (bad, None)
            for bad in ["file:///a", "javascript:go()", "mailto:a@b", "http://[", "http://a:99999", "\ud800"]
        ],
    ],
)
def test_a_reference_resolves_as_in_a_browser(reference, url):
    assert urls.resolve(reference, BASE) == url


@pytest.mark.parametrize(
    ("origin", "name", "host", "domain"),
    [
        ("http://a", "a", "a", "a"),
        ("https://www.example.org.:8443", "www.example.org.", "example.org", "example.org"),
        ("https://a.b.example.co.uk", "a.b.example.co.uk", "a.b.example.co.uk", "example.co.uk"),
        ("https://www.com", "www.com", "www.com", "www.com"),
        ("http://127.0.0.1:81", "127.0.0.1", "127.0.0.1", "127.0.0.1"),
        ("http://[::1]:81", "::1", "::1", "::1"),
    ],
)
def test_the_parts_of_a_url(origin, name, host, domain):
    url = f"{origin}/a/b?c=/d"
    assert (urls.origin_of(url), urls.path_of(url), urls.folder_of(url)) == (origin, "/a/b?c=/d", f"{origin}/a/")
    assert (urls.name_of(url), urls.host_of(url), urls.host_of(origin)) == (name, host, host)
    assert urls.domain_of(host) == domain


@given(st.lists(st.sampled_from([*"/\\:@?#.[] %aé1", "//", "http:", "..", "www.", "::1"])).map("".join))
def test_a_resolved_url_is_final_and_can_be_sliced(reference):
    url = urls.resolve(reference, BASE) or BASE
    assert urls.resolve(url) == url == urls.origin_of(url) + urls.path_of(url)
    assert "#" not in url
    assert "@" not in urls.origin_of(url)
    assert urls.host_of(url).endswith(urls.domain_of(urls.host_of(url)).rstrip(".")) or ".." in urls.name_of(url)
