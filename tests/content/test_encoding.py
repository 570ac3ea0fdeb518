"""Content encodings: all that a browser unpacks, and nothing that was really cut."""

import gzip
import itertools
import random
import struct
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.content.encoding import DamagedBodyError, decoded, first_member
from crawler.units import MIB

try:
    from compression import zstd
except ImportError:
    from backports import zstd

TEXT = b" ".join(b"%d" % random.Random(n).getrandbits(20) for n in range(90))
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}
TRAILERS = {"gzip": 8, "deflate": 4, "br": 0, "zstd": 0}


def unpacked(data, coding, size=2**20):
    return b"".join(decoded((data[at : at + size] for at in range(0, len(data), size)), coding))


@pytest.mark.parametrize("coding", PACKERS)
@given(st.binary(max_size=300), st.integers(1, 30), st.integers(0, 8))
def test_a_body_is_read_with_any_part_of_its_trailer_however_it_is_split(coding, body, size, missing):
    packed = PACKERS[coding](body)
    assert unpacked(packed[: len(packed) - min(missing, TRAILERS[coding])], coding, size) == body


@pytest.mark.parametrize("coding", PACKERS)
def test_any_cut_in_the_data_is_damage(coding):
    packed = PACKERS[coding](TEXT)
    for end in range(4, len(packed) - TRAILERS[coding]):
        with pytest.raises(DamagedBodyError, match="cut short"):
            unpacked(packed[:end], coding)


@pytest.mark.parametrize(("coding", "kept"), [("gzip", 8), ("deflate", 4)])
def test_a_whole_trailer_must_be_right(coding, kept):
    packed = bytearray(PACKERS[coding](TEXT))
    start = len(packed) - TRAILERS[coding]
    packed[start] ^= 1
    with pytest.raises(DamagedBodyError, match="damaged"):
        unpacked(bytes(packed[: start + kept]), coding)


@pytest.mark.parametrize("missing", [1, 8])
def test_a_record_of_an_archive_needs_its_whole_trailer(missing):
    with pytest.raises(DamagedBodyError):
        list(first_member(iter([gzip.compress(TEXT)[:-missing]])))


@pytest.mark.parametrize("size", [1, 999])
def test_the_optional_parts_of_a_gzip_header_are_skipped(size):
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x04\0ab\0\0" + b"name\0comment\0"
    packed = header + struct.pack("<H", zlib.crc32(header) % 2**16) + gzip.compress(TEXT)[10:]
    assert unpacked(packed, "gzip", size) == gzip.decompress(packed)


def test_all_zstd_frames_are_read():
    skipped = b"\x50\x2a\x4d\x18\x02\0\0\0hi"
    assert unpacked(skipped + zstd.compress(b"one") + zstd.compress(b"two") + b"\n", "zstd", 3) == b"onetwo"


@pytest.mark.parametrize("coding", PACKERS)
def test_an_empty_body_is_empty_whatever_its_label(coding):
    assert unpacked(b"", coding) == b""


@pytest.mark.parametrize("coding", PACKERS)
def test_a_bomb_comes_out_in_small_pieces(coding):
    packed = brotli.compress(bytes(40 * MIB), quality=2) if coding == "br" else PACKERS[coding](bytes(40 * MIB))
    sizes = list(map(len, decoded([packed], coding)))
    assert (sum(sizes), max(sizes) <= MIB) == (40 * MIB, True)


@pytest.mark.parametrize(
    ("coding", "nothing"), [("gzip", gzip.compress(b"")), ("zstd", zstd.compress(b"")), ("deflate", b"\0\0\0\xff\xff")]
)
def test_an_endless_stream_that_holds_nothing_is_given_up(coding, nothing):
    with pytest.raises(DamagedBodyError):
        list(decoded(itertools.repeat(nothing * 100), coding))


def test_zstd_cannot_demand_a_huge_window():
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 27})
    with pytest.raises(DamagedBodyError):
        unpacked(packer.compress(TEXT) + packer.flush(), "zstd")


@pytest.mark.parametrize("tail", [b"\n", zlib.adler32(TEXT).to_bytes(4)])
def test_a_tail_too_short_for_a_trailer_is_ignored(tail):
    assert unpacked(gzip.compress(TEXT)[:-8] + tail, "gzip") == TEXT


@pytest.mark.parametrize("size", [1, 100, MIB])
@pytest.mark.parametrize("body", [b"", TEXT, TEXT * 9000], ids=["empty", "small", "large"])
def test_bytes_after_a_brotli_stream_are_ignored(body, size):
    assert unpacked(brotli.compress(body, quality=2) + b"<!-- cached -->\n", "br", size) == body


def test_what_is_not_brotli_is_damaged():
    with pytest.raises(DamagedBodyError, match="damaged"):
        unpacked(b"\x11" + TEXT, "br")
