"""Responses that break the rules, and that browsers read all the same."""

import contextlib
import gzip

import brotli
import fastwarc
import pytest
import warcio
from hypothesis import given
from hypothesis import strategies as st

from crawler.fetch.failures import CutShortError, NotHttpError
from crawler.fetch.parser import ResponseParser
from crawler.fetch.sloppy_heads import STRICT_HEAD
from crawler.model import State
from tests.fetch.wire import CLOSE, NOT_FOUND, WireServer, answer

BODY = b"<title>t</title><a href=/next>next</a>\n"
SIZE = len(BODY)
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
LENGTH, CHUNKED = b"Content-Length: %d\r\n" % SIZE, b"Transfer-Encoding: chunked\r\n"
REST = LENGTH + b"\r\n" + BODY


def chunks(body=BODY, line=b"%x\r\n", end=b"\r\n", last=b"0\r\n\r\n"):
    return b"".join(line % len(piece) + piece + end for piece in (body[:11], body[11:])) + last


SLOPPY = {
    "length twice": OK + LENGTH + REST,
    "a list of lengths": OK + b"Content-Length: %d, 0%d,\r\n\r\n" % (SIZE, SIZE) + BODY,
    "length with chunks": OK + b"Content-Length: 3\r\n" + CHUNKED + b"\r\n" + chunks(),
    "bytes after the body": OK + REST + b"<!-- 0.2 s -->",
    "a second answer": OK + REST + answer(b"unasked"),
    "spaces in a name": OK + b"X Powered By: php\r\n" + REST,
    "quotes in a name": OK + "‘x-a’: b\r\n".encode() + REST,
    "no name": OK + b": x\r\n" + REST,
    "no colon": OK + b"Status 200\r\n" + REST,
    "space before the colon": OK + REST.replace(b":", b" \t:", 1),
    "a zero byte": OK + b"X-A: b\0c\r\n" + REST,
    "bare LF": (OK + REST).replace(b"\r\n", b"\n"),
    "bare CR": OK + b"X-A: b\r" + REST,
    "CR twice": (OK + REST).replace(b"\r\n", b"\r\r\n"),
    "folded": OK + REST.replace(b": ", b":\r\n\t", 1),
    "folded first": b"HTTP/1.1 200 OK\r\n x\r\n" + OK[17:] + REST,
    "blank lines first": b"\r\n\r\n\n" + OK + REST,
    "a byte order mark first": b"\xef\xbb\xbf" + OK + REST,
    "a warning first": b"Warning: request failed! HTTP/1.1 404 Not Found\r\n\r\n" + OK + REST,
    "no reason": OK.replace(b" OK", b"") + REST,
    "a loose status line": OK.replace(b"HTTP/1.1 200 OK", b"http/1.1  200OK") + REST,
    "another version": OK.replace(b"1.1", b"2") + REST,
    "no version": OK.replace(b"/1.1", b"") + REST,
    "identity": OK + b"Transfer-Encoding: identity\r\n" + REST,
    "an empty coding": OK + b"Transfer-Encoding:\r\n" + REST,
    "chunked twice": OK + CHUNKED * 2 + b"\r\n" + chunks(),
    "chunked, then another": OK + b"Transfer-Encoding: Chunked, binary\r\n\r\n" + chunks(),
    "chunks in HTTP/1.0": OK.replace(b"1.1", b"1.0") + CHUNKED + b"\r\n" + chunks(),
    "chunk lines in LF": OK + CHUNKED + b"\r\n" + chunks(line=b"%x\n", end=b"\n"),
    "padded chunk lines": OK + CHUNKED + b"\r\n" + chunks(line=b" 0x%04X \t\r\n"),
    "chunk extensions": OK + CHUNKED + b"\r\n" + chunks(line=b'%x ; a="b\r\n'),
    "blank lines among chunks": OK + CHUNKED + b"\r\n" + chunks(end=b"\r\n\r\n"),
    "no blank line after the chunks": OK + CHUNKED + b"\r\n" + chunks(last=b"0\r\n"),
    "a bad trailer": OK + CHUNKED + b"\r\n" + chunks(last=b"0\r\nno field\r\n\r\n"),
}
UNTIL_CLOSE = {
    "a negative length": OK + b"Content-Length: -1\r\n\r\n" + BODY,
    "a length in words": OK + b"Content-Length: 3 bytes\r\n\r\n" + BODY,
    "an endless length": OK + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n" + BODY,
    "no chunks in HTTP/1.0": OK.replace(b"1.1", b"1.0") + CHUNKED + b"\r\n" + BODY,
}
READABLE = SLOPPY | UNTIL_CLOSE


def serving(*steps):
    routes = {"/": steps, "/next": [answer()]}
    return WireServer(lambda path, earlier: routes.get(path, [NOT_FOUND]))


def archived(web, url):
    """The fields and the payload of a response, on which two other readers agree."""
    [path] = web.job.rglob("*.warc.gz")
    with path.open("rb") as file:
        [found] = [
            (record.http_headers, record.content_stream().read())
            for record in warcio.ArchiveIterator(file, verify_http=True, check_digests="raise")
            if (record.rec_type, record.rec_headers["WARC-Target-URI"]) == ("response", url)
        ]
    with path.open("rb") as file:
        [other] = [
            (record.http_headers.status_code, len(record.http_headers.astuples()))
            for record in fastwarc.ArchiveIterator(file, record_types=fastwarc.WarcRecordType.response)
            if record.headers["WARC-Target-URI"] == url
        ]
    assert other == (int(found[0].get_statuscode()), len(found[0].headers))
    return found[0].headers, found[1]


def parsed(data, size):
    parser = ResponseParser(())
    for at in range(0, len(data), size):
        parser.feed(data[at : at + size])
    parser.feed_eof()
    return parser.head.text, b"".join(parser.pieces)


@pytest.mark.parametrize("case", READABLE)
async def test_it_is_read_and_archived_and_its_connection_is_not_used_again(web, case):
    with serving(READABLE[case], *[CLOSE] * (case in UNTIL_CLOSE)) as server:
        await web.crawl(server.url)
    assert [path for _, path in server.log] == ["/robots.txt", "/", "/next"]
    assert server.connections_of("/") != server.connections_of("/next")
    fields, payload = archived(web, server.url)
    assert payload == BODY
    assert [value for name, value in fields if name == "Content-Length"] in ([], [str(SIZE)])


@pytest.mark.parametrize("case", READABLE)
def test_it_reads_the_same_however_it_is_split(case):
    whole = parsed(READABLE[case], 10**6)
    assert all(parsed(READABLE[case], size) == whole for size in range(1, 70))


@pytest.mark.parametrize("message", [OK + REST, OK + CHUNKED + b"\r\n" + chunks(last=b"0\r\n")])
def test_no_part_of_a_response_passes_for_the_whole(message):
    for end in range(len(message)):
        with pytest.raises((CutShortError, NotHttpError)):
            parsed(message[:end], 7)


WORDS = [b"\r\n", b"\n", b"\r", b"\0", b" ", b":", b",", b"5", b"x", b"\xff", b"Content-Length", LENGTH, CHUNKED]


@given(st.lists(st.sampled_from(WORDS), max_size=30))
def test_any_head_comes_out_strict_and_with_a_true_length(words):
    with contextlib.suppress(CutShortError, NotHttpError):
        head, body = parsed(b"HTTP/1.1 200" + b"".join(words) + b"\r\n\r\n" + chunks(), 50)
        assert STRICT_HEAD.fullmatch(head)
        lengths = [line[15:] for line in head.split(b"\r\n") if line.startswith(b"Content-Length:")]
        assert list(map(int, lengths)) in ([], [len(body)])


@pytest.mark.parametrize(
    ("message", "why"),
    [
        (OK + b"Content-Length: 3\r\n" + REST, "two different lengths"),
        (OK + b"Content-Length: 3, 4\r\n\r\n" + BODY, "two different lengths"),
        (OK + b"Content-Length : 3\n" + REST, "two different lengths"),
        (OK + CHUNKED + b"\r\n3\r\nabcde\r\n0\r\n\r\n", "chunks"),
        (OK + CHUNKED + b"\r\n-3\r\nabc\r\n0\r\n\r\n", "chunks"),
        (OK + CHUNKED + b"\r\n3;" + b"x" * 20_000, "chunks"),
        (b"HTTP/1.1 Not Found\r\n" + REST, "not valid HTTP"),
        (b"\r\n" * 9000 + OK + REST, "not valid HTTP"),
        (BODY, "not valid HTTP"),
    ],
    ids=range(9),
)
async def test_what_has_no_one_meaning_is_an_error(web, message, why):
    routes = {"/": [answer(b"<a href=/bad></a><a href=/good></a>")], "/bad": [message, CLOSE]}
    with WireServer(lambda path, earlier: routes.get(path, [answer()])) as server:
        await web.crawl(server.url)
    row = web.items()[server.url + "bad"].row
    assert (row.state, why in row.reason) == (State.FAILED, True)


async def test_the_archive_keeps_what_was_sent_under_names_that_mislead_nobody(web):
    with serving(OK + b"X Y: z\r\nX-A : b\r\n c\r\nX-Empty:\r\n" + LENGTH + REST) as server:
        await web.crawl(server.url)
    assert archived(web, server.url)[0] == [
        ("Content-Type", "text/html"),
        ("X-Original-Line", "X Y: z"),
        ("X-A", "b c"),
        ("X-Empty", ""),
        *[("X-Original-Content-Length", str(SIZE))] * 2,
        ("Content-Length", str(SIZE)),
    ]


@pytest.mark.parametrize("name", [b"Set-Cookie", b"X-Token"])
async def test_no_spelling_gets_a_secret_into_the_archive(web, name):
    spellings = [
        *(b"NAME : a=s3cr3t", b"NAME:\r\n a=s3cr3t", b"NAME: a=\ns3cr3t", b"NAME a=s3cr3t", b"NAME\0: a=s3cr3t"),
        *(b"X: y\nNAME: a=s3cr3t", b"X: y\rNAME: a=s3cr3t", b" NAME: a=s3cr3t", b": NAME: a=s3cr3t"),
        *(b'"NAME": a=\r\n s3cr3t', b"\xef\xbb\xbfNAME: a=s3cr3t", name.replace(b"-", b" ") + b": a=s3cr3t"),
    ]
    lines = b"".join(each.replace(b"NAME", name) + b"\r\nX-Next: 1\r\n" for each in spellings)
    with serving(name + b": a=s3cr3t\r\n" + OK + lines + REST) as server:
        await web.crawl(server.url, header="X-Token: s3cr3t")
    fields, payload = archived(web, server.url)
    assert (payload, "s3cr3t" in str(fields), fields.count(("X-Next", "1"))) == (BODY, False, len(spellings))


@pytest.mark.parametrize(
    "message",
    [
        answer(brotli.compress(BODY), b"Content-Encoding: br"),
        answer(gzip.compress(BODY)[:-8], b"Content-Encoding: gzip"),
        OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + chunks(gzip.compress(BODY)),
    ],
    ids=["brotli", "no trailer", "transfer coding"],
)
async def test_a_body_that_is_packed_oddly_is_read(web, message):
    with serving(message) as server:
        await web.crawl(server.url)
    assert [each.body for each in web.open().pages()] == [BODY, b""]
