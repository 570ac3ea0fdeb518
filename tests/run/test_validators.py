"""What a conditional request shows, once a 304 has brought other validators."""

import pytest

from tests.support.web import Reply, in_turn, page

MAY, JUNE = "Fri, 01 May 2020 08:00:00 GMT", "Mon, 01 Jun 2020 08:00:00 GMT"


@pytest.mark.parametrize(
    ("brought", "shown"),
    [
        ({"ETag": 'W/"b"'}, ('W/"b"', MAY)),
        ({"Last-Modified": JUNE}, ('W/"a"', JUNE)),
        ({"ETag": '"c"', "Last-Modified": JUNE}, ('"c"', JUNE)),
        ({}, ('W/"a"', MAY)),
    ],
    ids=["tag", "date", "both", "neither"],
)
async def test_those_of_a_304_are_used_from_the_next_pass_on_and_the_others_are_kept(web, brought, shown):
    first = page(title="Kept", headers={"ETag": 'W/"a"', "Last-Modified": MAY})
    site = web.site({"/": in_turn(first, Reply(status=304, headers=brought), Reply(status=304))})
    for _ in range(4):
        await web.crawl(site)
    sent = [(h.headers.get("if-none-match"), h.headers.get("if-modified-since")) for h in site.hits if h.path == "/"]
    assert sent == [(None, None), ('W/"a"', MAY), shown, shown]
    assert [each.title for each in web.open().pages()] == ["Kept"]
