"""What is written is read back the same, by this package and by warcio."""

import gzip
import io
import itertools
import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio import ArchiveIterator

from crawler.content.encoding import DamagedBodyError, decoded
from crawler.errors import JobError
from crawler.model import Blob, Response
from crawler.units import CHUNK
from crawler.warc.blobs import IN_MEMORY, Spool, chunks_of
from crawler.warc.heads import parse_head, redacted
from crawler.warc.read import read_record
from crawler.warc.write import digest_of, new_record_id, request_record, response_record

URL = "http://example.org/"
bodies = st.lists(st.binary(max_size=40) | st.sampled_from([b"\r\n\r\n", b"WARC/1.1\r\n", b"\x1f\x8b"])).map(b"".join)
fields = st.dictionaries(st.from_regex(r"x-[a-z]{1,8}", fullmatch=True), st.from_regex(r"[!-~]{1,20}", fullmatch=True))


def records_of(body, headers=None, spool=None):
    """The request record and the response record."""
    head = "\r\n".join(["HTTP/1.1 200 OK", *map(": ".join, (headers or {}).items()), "\r\n"]).encode()
    response = Response(URL, 200, b"GET / HTTP/1.1\r\n\r\n", head, {}, body, "192.0.2.1", 1e9, 0.1, 0.2)
    record_id = new_record_id()
    record = response_record(response, record_id, digest_of(body), spool)
    return request_record(response, record_id), b"".join(chunks_of(record))


def pieces_of(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@given(st.lists(st.tuples(fields, bodies), min_size=1, max_size=4))
def test_both_readers_get_back_what_was_written(tmp_path_factory, sent):
    written = [record for headers, body in sent for record in records_of(Blob(len(body), body), headers)]
    data, offsets = b"".join(written), itertools.accumulate(map(len, written), initial=0)
    path = tmp_path_factory.getbasetemp() / "round-trip.warc.gz"
    path.write_bytes(data)
    read = [read_record(path, offset, len(record)) for record, offset in zip(written, offsets, strict=False)]
    ours = [(record.headers, b"".join(record.payload)) for record in read]
    records = ArchiveIterator(io.BytesIO(data), check_digests="raise")
    theirs = [(dict(record.http_headers.headers), record.raw_stream.read()) for record in records]
    assert ours[1::2] == theirs[1::2] == sent


@pytest.mark.parametrize("size", [CHUNK - 1, IN_MEMORY + 1, 5 * CHUNK])
def test_a_large_body_passes_through_the_spool(tmp_path, size):
    body, spool = random.Random(size).randbytes(size), Spool(tmp_path)
    for piece in pieces_of(body, 70_000):
        spool.write(piece)
    request, record = records_of(spool.finish(), spool=tmp_path)
    (tmp_path / "a.warc.gz").write_bytes(request + record)
    chunks = list(read_record(tmp_path / "a.warc.gz", len(request), len(record)).payload)
    assert b"".join(chunks) == body
    assert max(map(len, chunks)) <= CHUNK


def test_a_file_cut_within_a_record_is_reported(tmp_path):
    _, record = records_of(Blob(5, b"hello"))
    path = tmp_path / "a.warc.gz"
    for length in range(1, len(record)):
        path.write_bytes(record[:length])
        with pytest.raises(JobError, match="damaged or cut short"):
            list(read_record(path, 0, len(record)).payload)


def test_a_file_cut_between_records_is_reported(tmp_path):
    request, record = records_of(Blob(5, b"hello"))
    (tmp_path / "a.warc.gz").write_bytes(request)
    with pytest.raises(JobError, match="damaged or cut short"):
        read_record(tmp_path / "a.warc.gz", len(request), len(record))


PACKERS = [
    ("gzip", gzip.compress),
    ("gzip", lambda body: gzip.compress(body[:7]) + gzip.compress(body[7:])),
    ("deflate", zlib.compress),
    ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    ("deflate, GZIP", lambda body: gzip.compress(zlib.compress(body))),
]


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
@given(bodies, st.integers(1, 60))
def test_a_body_unpacks_however_it_is_split(coding, pack, body, size):
    assert b"".join(decoded(pieces_of(pack(body), size), coding)) == body


def test_raw_deflate_is_not_taken_for_zlib_by_its_checksum_alone():
    for body in (b"%d bottles" % number for number in range(500)):
        assert b"".join(decoded([zlib.compress(body, wbits=-15)], "deflate")) == body


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_a_body_cut_short_is_no_success(coding, pack):
    with pytest.raises(DamagedBodyError):
        list(decoded([pack(b"some words " * 50)[:-12]], coding))


def test_a_head_keeps_raw_bytes_and_repeats_but_no_secret():
    sent = b"HTTP/1.1 302 Found\r\nLocation: /\xe7\r\nLink: a\r\nLINK: b\r\nSet-Cookie: id=7;\r\n folded\r\n\r\n"
    assert parse_head(redacted(sent, (), is_response=True)) == (
        "HTTP/1.1 302 Found",
        {"location": "/%E7", "link": "a\nb", "x-redacted-set-cookie": "redacted"},
    )
