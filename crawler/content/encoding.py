"""Undo a Content-Encoding, a piece at a time, so that a small body cannot fill the memory."""

import itertools
import zlib
from collections.abc import Iterable, Iterator

from isal import isal_zlib

from crawler.units import CHUNK

GZIP_MAGIC = b"\x1f\x8b"
GZIP_BITS = 31


class DamagedBodyError(Exception):
    """The body does not unpack. The message says why."""


def decoded(chunks: Iterable[bytes], content_encoding: str | None) -> Iterator[bytes]:
    stream = iter(chunks)
    for coding in reversed((content_encoding or "").lower().replace(",", " ").split()[:4]):
        if coding in ("gzip", "x-gzip"):
            stream = gunzipped(stream)
        elif coding == "deflate":
            stream = _inflated(stream)
        elif coding in ("br", "zstd", "compress"):  # other labels, such as "utf-8", are mere mistakes
            raise DamagedBodyError(f"it came in the {coding} encoding, which was not asked for")
    return stream


def gunzipped(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Unpack all gzip members. Names and labels lie, so what does not start as gzip passes as it is."""
    data = _two_bytes_or_more(b"", chunks)
    if not data.startswith(GZIP_MAGIC):
        yield from itertools.chain([data], chunks)
        return
    while data.startswith(GZIP_MAGIC):
        unpacker = isal_zlib.decompressobj(GZIP_BITS)
        yield from _unpack(unpacker, data, chunks)
        data = _two_bytes_or_more(unpacker.unused_data, chunks)


def first_member(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Unpack one gzip member. Its checksum is checked at its end."""
    return _unpack(isal_zlib.decompressobj(GZIP_BITS), b"", chunks)


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    if data := _two_bytes_or_more(b"", chunks):
        # Servers send it with or without the header, which has a method and a checksum.
        has_zlib_header = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
        yield from _unpack(zlib.decompressobj(15 if has_zlib_header else -15), data, chunks)
        next(chunks, None)  # lets an outer encoding check its own end


def _two_bytes_or_more(data: bytes, chunks: Iterator[bytes]) -> bytes:
    """Enough to tell a format by, unless the stream ends first."""
    while len(data) < 2 and (chunk := next(chunks, b"")):
        data += chunk
    return data


def _unpack(
    unpacker: "isal_zlib.Decompress | zlib._Decompress", data: bytes, chunks: Iterator[bytes]
) -> Iterator[bytes]:
    while True:
        try:
            piece = unpacker.decompress(data, CHUNK)
        except (isal_zlib.error, zlib.error):  # type: ignore[misc]
            raise DamagedBodyError("its compressed body is damaged") from None
        if piece:
            yield piece
        if unpacker.eof:
            return
        data = unpacker.unconsumed_tail
        if not data and not piece and not (data := next(chunks, b"")):
            raise DamagedBodyError("its compressed body is cut short")


def read_up_to(chunks: Iterable[bytes], limit: int) -> bytes:
    """The start of a stream. The result is longer than `limit` only if the stream is."""
    pieces, size = [], 0
    for chunk in chunks:
        pieces.append(chunk)
        size += len(chunk)
        if size > limit:
            break
    return b"".join(pieces)
