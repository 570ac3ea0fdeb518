"""Sitemaps as sites serve them: sound, broken and hostile."""

import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.content.sitemaps import looks_like_sitemap, read_sitemap

A, B = "https://example.org/a?b=1&c=2", "https://example.org/é"


def urlset(*locations):
    entries = "".join(f"<url><loc>{each}</loc></url>" for each in locations)
    return f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        urlset(escape(A), B),
        urlset(A, f"\n  {B}\n", " "),
        urlset(f" <![CDATA[{A}]]> ", B.replace("é", "&#233;")),
        "<br /><b>Warning</b>: headers already sent\n" + urlset(A, B),
        f"<!-- not a <sitemapindex > --><urlset><loc>{A}</loc><!-- <loc>/old</loc> --><LOC id='1'>{B}</LOC>",
        f"<urlset><loc>{A}</loc><image:loc>/a.png</image:loc><loc />x<loc>{B}</loc><loc>https://example.org/cut-of",
        f"<s:urlset><s:loc>{A}</s:loc><s:loc>{B}</s:loc></s:urlset>",
        f"<rss version='2.0'><item><link>{escape(A)}</link></item><item><link>{B}</link></item></rss>",
        f'<feed><link rel="self" href="/feed"/><link href="{escape(A)}"/><link rel="alternate" href="{B}"/></feed>',
        f"{A}\r\n\r\nnot a URL\r {B} ",
    ],
)
def test_every_form_gives_the_same_urls(text, encoding):
    assert looks_like_sitemap(text.encode(encoding), named=True)
    assert read_sitemap(text.encode(encoding), 10) == ([A, B], False)


def test_an_index_is_told_from_a_list():
    assert read_sitemap(f"<sitemapindex><sitemap><loc>{B}</loc></sitemap></sitemapindex>".encode(), 10) == ([B], True)


def test_only_xml_sitemaps_count_without_being_named():
    forms = [urlset(A).encode(), A.encode(), gzip.compress(b""), b"<rss >"]
    assert [looks_like_sitemap(data, named=False) for data in forms] == [True, False, False, False]
    assert all(looks_like_sitemap(data, named=True) for data in forms)


def test_a_page_that_shows_a_sitemap_is_none():
    data = f"<!doctype html><html><textarea>{urlset(A)}</textarea>".encode()
    assert not looks_like_sitemap(data, named=True)
    assert read_sitemap(data, 10) is None


def test_entities_are_never_expanded():
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    text = f'<!DOCTYPE urlset [<!ENTITY e0 SYSTEM "secret.txt">{laughs}]>{urlset("&e11;", "&e0;", B)}'
    assert read_sitemap(text.encode(), 10).locations == [B]


@pytest.mark.parametrize("junk", ["<!--", "<loc>", "<loc ", "<loc><![CDATA[", "<loc>&", " "])
def test_a_megabyte_of_junk_yields_no_url(junk):
    assert read_sitemap(f"<urlset>{junk * (10**6 // len(junk))}".encode(), 10).locations == []


@given(st.lists(st.text("a&<>;#'é", max_size=8).map("https://example.org/{}".format)), st.integers(0, 9))
def test_what_is_written_is_read_back_up_to_the_limit(urls, limit):
    assert read_sitemap(urlset(*map(escape, urls)).encode(), limit).locations == urls[:limit]
