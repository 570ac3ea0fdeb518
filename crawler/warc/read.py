"""Read records back, in flat memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crawler.errors import JobError
from crawler.warc.blobs import CHUNK
from crawler.warc.encoding import DamagedBodyError, gunzipped
from crawler.warc.heads import parse_head

_BLANK_LINE = b"\r\n\r\n"
_LENGTH = re.compile(r"\d{1,15}")


@dataclass(frozen=True, slots=True)
class Record:
    fields: dict[str, str]  # the WARC header, by lower-case name
    first_line: str  # of the HTTP message or the warcinfo block; empty if there is none
    headers: dict[str, str]
    payload: Iterator[bytes]  # de-chunked but still compressed; can be read once


class _Stream:
    """Unpacked bytes, taken a head or a length at a time."""

    def __init__(self, path: Path, offset: int, length: int) -> None:
        self._path = path
        self._chunks = gunzipped(file_chunks(path, offset, length))
        self._buffer = b""

    def has_more(self) -> bool:
        return bool(self._buffer) or self._fill()

    def _fill(self) -> bool:
        try:
            chunk = next(self._chunks, b"")
        except DamagedBodyError:
            raise self.damage() from None
        self._buffer += chunk
        return bool(chunk)

    def damage(self) -> JobError:
        return _damage(self._path)

    def head(self, most: int) -> bytes:
        """Up to and including the next blank line, but no more than `most` bytes."""
        while (end := self._buffer.find(_BLANK_LINE, 0, most)) < 0 and len(self._buffer) < most:
            if not self._fill():
                raise self.damage()
        size = most if end < 0 else end + len(_BLANK_LINE)
        head, self._buffer = self._buffer[:size], self._buffer[size:]
        return head

    def take(self, size: int) -> Iterator[bytes]:
        while size:
            if not self.has_more():
                raise self.damage()
            piece, self._buffer = self._buffer[:size], self._buffer[size:]
            size -= len(piece)
            yield piece


def _damage(path: Path) -> JobError:
    return JobError(f"{path} is damaged or cut short. `crawler resume` mends a short file.")


def file_chunks(path: Path, offset: int, length: int) -> Iterator[bytes]:
    """A span of a WARC file, as it is on disk."""
    try:
        with open(path, "rb", buffering=0) as file:
            file.seek(offset)
            while length and (chunk := file.read(min(length, CHUNK))):
                length -= len(chunk)
                yield chunk
    except OSError as error:
        raise JobError(f"Cannot read {path}: {error.strerror}.") from error
    if length:
        raise _damage(path)


def _next_record(stream: _Stream) -> Record:
    version, fields = parse_head(stream.head(CHUNK))
    if not version.startswith("WARC/") or not _LENGTH.fullmatch(fields.get("content-length", "")):
        raise stream.damage()
    size = int(fields["content-length"])
    head = stream.head(size)
    is_info = fields.get("warc-type") == "warcinfo"  # its block has fields, but no first line
    first_line, headers = parse_head(b"\r\n" + head if is_info else head)
    return Record(fields, first_line, headers, stream.take(size - len(head)))


def read_record(path: Path, offset: int, length: int) -> Record:
    return _next_record(_Stream(path, offset, length))


def read_records(path: Path, length: int) -> Iterator[Record]:
    """The records in the first `length` bytes. A payload can be read only until the next record is."""
    stream = _Stream(path, 0, length)
    while stream.has_more():
        record = _next_record(stream)
        yield record
        for _ in record.payload:
            pass
        stream.head(len(_BLANK_LINE))
