"""The user's headers are secret, but a response's fields of the same name are the site's."""

import gzip

import pytest

from tests.support.copies import tagged
from tests.support.web import page, redirect


def archived(web):
    return b"".join(gzip.decompress(path.read_bytes()) for path in (web.job / "warc").iterdir())


@pytest.mark.parametrize("name", ["content-type", "Location", "Content-Encoding", "ETag", "X-Robots-Tag"])
async def test_a_header_named_like_a_field_of_the_response_does_it_no_harm(web, name):
    packed = page(headers={"Content-Encoding": "gzip", "X-Robots-Tag": "notranslate"}, type="text/html; charset=cp1254")
    packed.body = gzip.compress('<p>ışık</p><a href="/shop"></a>'.encode("cp1254"))
    site = web.site({"/docs/": redirect("/docs/new"), "/docs/new": tagged(packed), "/shop": page()})
    header = f"{name}: hush"
    await web.crawl(site.url("/docs/"), header=header)
    await web.resume(scope="host", header=header)
    assert site.paths == ["/docs/", "/docs/new", "/shop"]
    assert site.hits[-1].headers[name.lower()] == "hush"
    stored = next(web.open().pages())
    assert (stored.text, stored.headers["x-robots-tag"]) == ("ışık", "notranslate")
    assert "etag" in stored.headers
    assert b"\r\nLocation: /docs/new\r\n" in archived(web)
    assert b"hush" not in archived(web)


@pytest.mark.parametrize("name", ["X-Api-Token", "Authorization"])
async def test_a_secret_that_the_server_echoes_is_redacted(web, name):
    site = web.site({"/": lambda hit: page(headers={name.upper(): hit.headers[name.lower()], "X-Served-By": "oak"})})
    await web.crawl(site, header=f"{name}: hush")
    (stored,) = web.open().pages()
    assert (stored.headers[f"x-redacted-{name.lower()}"], stored.headers["x-served-by"]) == ("redacted", "oak")
    assert b"hush" not in archived(web)
