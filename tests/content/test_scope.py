"""Which URLs the seeds and settings admit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.content.scope import DomainSeeds, Scope, prefix_of, redirect_is_seed
from crawler.model import Role
from crawler.settings import Settings
from crawler.urls import domain_of, host_of

SITE = "https://example.org"


def seeds_for(url, seeds):
    ours = [seed for seed in seeds if domain_of(host_of(seed)) == domain_of(host_of(url))]
    return DomainSeeds((host_of(seed), prefix_of(seed), True) for seed in ours)


def refusal(url, *seeds, role=Role.PAGE, **settings):
    return Scope(Settings(**settings)).refusal(url, role, seeds_for(url, seeds))


@pytest.mark.parametrize(
    ("seed", "inside", "outside"),
    [
        ("/docs/", ["/docs", "/docs/a/b?c"], ["/", "/docs2/", "/Docs/", "/?/docs/"]),
        ("/docs/a.html?b=/c/", ["/docs/b.html"], ["/a.html"]),
        ("/alice", ["/alice", "/alice?tab=1", "/alice/a"], ["/alice2", "/bob"]),
        ("/j.doe", ["/j.doe/a"], ["/"]),
        ("/caf%C3%A9/", ["/caf%c3%a9/a"], ["/cafe/"]),
        ("/%7Eann/", ["/~ann/a"], ["/~ann%2Fa"]),
    ],
)
def test_a_seed_admits_its_folder_and_below(seed, inside, outside):
    assert [path for path in inside + outside if not refusal(SITE + path, SITE + seed)] == inside


@pytest.mark.parametrize(("scope", "count"), [("page", 0), ("prefix", 1), ("host", 2), ("domain", 3), ("any", 4)])
def test_each_scope_reaches_further(scope, count):
    urls = ["http://www.example.org/docs/a", f"{SITE}/b", "https://blog.example.org/docs/", "https://example.com/docs/"]
    assert [url for url in urls if not refusal(url, f"{SITE}/docs/", scope=scope)] == urls[:count]


def test_sites_under_a_public_suffix_are_not_one_domain():
    assert refusal("https://b.github.io/", "https://a.github.io/", scope="domain")


def test_exclude_beats_include_and_neither_widens_the_scope_or_stops_a_seed():
    options = {"include": ("/a",), "exclude": ("/ab",)}
    assert refusal(f"{SITE}/a", f"{SITE}/", **options) is None
    assert "--exclude /ab" in refusal(f"{SITE}/ab", f"{SITE}/", **options)
    assert "--include" in refusal(f"{SITE}/c", f"{SITE}/", **options)
    assert "--scope prefix" in refusal(f"{SITE}/a", f"{SITE}/docs/", **options)
    assert refusal(f"{SITE}/ab", role=Role.PAGE | Role.SEED, **options) is None


def test_requisites_come_from_any_host_and_depth_when_asked_for():
    assert (
        refusal("https://example.com/a.css", f"{SITE}/", role=Role.REQUISITE, requisites=True, include=("x",)) is None
    )
    assert refusal(f"{SITE}/a.css", f"{SITE}/", role=Role.REQUISITE)
    routes = [(Role.PAGE, 2), (Role.PAGE, 3), (Role.REQUISITE, 3)]
    assert [Scope(Settings(max_depth=2)).is_too_deep(*route) for route in routes] == [False, True, False]


@pytest.mark.parametrize(
    ("seed", "settings", "wanted"),
    [
        *[("/", {}, True), ("/docs/", {}, False), ("/docs/", {"scope": "host"}, True), ("/", {"scope": "page"}, False)],
        *[("/", {"max_depth": 1}, False), ("/docs/", {"sitemaps": True}, True), ("/", {"sitemaps": False}, False)],
    ],
)
def test_sitemaps_are_read_when_the_whole_host_is_wanted(seed, settings, wanted):
    assert Scope(Settings(**settings)).wants_sitemaps(SITE, seeds_for(SITE, [SITE + seed])) == wanted


def test_a_redirect_is_a_seed_within_the_domain_or_to_a_front_page():
    moved = ["https://docs.example.org/v2/", *(f"https://example.com/{end}" for end in ["", "index.html", "?utm_id=a"])]
    others = ["https://example.com/profile/ann", "https://example.com/?next=/login"]
    assert [url for url in moved + others if redirect_is_seed(f"{SITE}/a", url)] == moved


FOLDERS = st.lists(st.sampled_from(["a/", "b/", "ab/", "/"]), max_size=4).map(lambda parts: f"{SITE}/{''.join(parts)}")


@given(st.lists(FOLDERS, max_size=4), FOLDERS)
def test_a_url_is_in_scope_if_any_seed_admits_it(seeds, folder):
    assert (refusal(f"{folder}x", *seeds) is None) == folder.startswith(tuple(seeds))
