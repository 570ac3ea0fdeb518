"""Cut the bytes of one response into its head and its body, as leniently as browsers do. No I/O.

aiohttp's parser refuses much that they read, and has no setting for it.
"""

import re
from collections.abc import Iterable

from crawler.fetch.failures import CutShortError, NotHttpError
from crawler.fetch.framing import ResponseHead, read_head
from crawler.fetch.sloppy_heads import STATUS_LINE, STRICT_HEAD, tidied
from crawler.units import KIB

_MOST_JUNK = 4 * KIB  # before the status line
_LONGEST_HEAD = 300 * KIB  # as in curl. Chromium takes 256
_LONGEST_CHUNK_LINE = 16 * KIB
_END_OF_HEAD = re.compile(rb"\n\r{0,2}\n")
# These start with the line end of the chunk before, which shows that its size was true.
_STRICT_CHUNK_LINE = re.compile(rb"\r\n([0-9a-fA-F]+)\r\n")
_SLOPPY_CHUNK_LINE = re.compile(rb"\r*\n\s*(?:0[xX])?([0-9a-fA-F]+)(?:[ \t;][^\n]*|\r*)\n")


class ResponseParser:
    """Is fed what arrives. Sets `head`, and adds the body to `pieces`, for the caller to take away."""

    def __init__(self, request_fields: Iterable[str]) -> None:
        self.head: ResponseHead | None = None
        self.pieces: list[bytes] = []
        self.has_begun = False
        self.is_whole = False
        self.is_doubtful = False  # then what follows on the connection may not be the start of a response
        self.ends_with_connection = False
        self._request_fields = request_fields
        self._unread = bytearray()  # the start of a head, or of a chunk's line
        self._left = 0  # of the body, or of the chunk
        self._may_be_unchunked = False

    @property
    def idle_timeout(self) -> float:
        """For how many seconds the connection can take another request."""
        is_clean = self.is_whole and not self.is_doubtful and not self.ends_with_connection
        return self.head.idle_timeout if self.head and is_clean and not self.head.is_last else 0

    def feed(self, data: bytes) -> None:
        self.has_begun = True
        if self.head is None:
            data = self._read_heads(data)
        if self.head is None:
            return
        if self.is_whole:
            self.is_doubtful |= bool(data)
        elif self.ends_with_connection:
            self._add_to_body(data)
        elif self.head.is_chunked:
            self._read_chunks(data)
        else:
            self._add_to_body(data[: self._left])
            self._left -= len(data)
            self.is_whole = self._left <= 0
            self.is_doubtful |= self._left < 0

    def feed_eof(self) -> None:
        """The server has closed the connection in good order."""
        self.is_whole |= self.ends_with_connection
        if self.head is None and self._unread.strip() and not STATUS_LINE.search(self._unread):
            raise NotHttpError
        if not self.is_whole:
            raise CutShortError

    def _add_to_body(self, piece: bytes) -> None:
        if piece:
            self.pieces.append(piece)

    def _read_heads(self, data: bytes) -> bytes:
        """Returns what follows the final head. Interim ones, such as 103, are passed over."""
        searched = len(self._unread)
        if not searched and (strict := STRICT_HEAD.match(data, 0, _LONGEST_HEAD)) and data[9:10] != b"1":
            self._begin_body(read_head(strict[0]))  # the usual case, which needs no buffer
            return data[strict.end() :]
        self._unread += data
        while text := self._take_head(searched):
            head, searched = read_head(text), 0
            if head.status == 101 or not 100 <= head.status < 200:
                rest = bytes(self._unread)
                self._unread.clear()
                self._begin_body(head)
                return rest
        return b""

    def _take_head(self, searched: int) -> bytes | None:
        """`searched` bytes are known not to hold its end."""
        unread = self._unread
        status = STATUS_LINE.search(unread, 0, _MOST_JUNK)
        end = status and _END_OF_HEAD.search(unread, max(status.end(), searched - 3), _LONGEST_HEAD)
        if not status or not end:
            if len(unread) >= (_LONGEST_HEAD if status else _MOST_JUNK):
                raise NotHttpError
            return None
        text = tidied(bytes(unread[status.start() : end.end()]), self._request_fields)
        self.is_doubtful |= text != unread[: end.end()]
        del unread[: end.end()]
        return text

    def _begin_body(self, head: ResponseHead) -> None:
        self.head, self._left = head, head.length or 0
        if head.is_chunked:
            self._unread += b"\r\n"
            # HTTP/1.0 has no chunks. Chromium ignores the claim and curl believes it, so the body decides.
            self._may_be_unchunked = head.text.startswith(b"HTTP/1.0")
        else:
            self.ends_with_connection = head.length is None

    def _read_chunks(self, data: bytes) -> None:
        if self._unread:
            data = bytes(self._unread) + data
            self._unread.clear()
        pieces, at = [data[: self._left]], self._left
        while at < len(data) and (line := _STRICT_CHUNK_LINE.match(data, at) or self._sloppy_chunk_line(data, at)):
            start, size, self._may_be_unchunked = line.end(), int(line[1], 16), False
            if not size:  # Trailers are not waited for: some servers never send the blank line that ends them.
                self.is_whole = True
                self.is_doubtful |= data[start:] != b"\r\n"
                break
            pieces.append(data[start : (at := start + size)])
        self._left = max(at - len(data), 0)
        self._add_to_body(b"".join(pieces))
        if at < len(data) and not self.is_whole:
            self._keep_unfinished_line(data[at:])

    def _sloppy_chunk_line(self, data: bytes, at: int) -> re.Match[bytes] | None:
        line = _SLOPPY_CHUNK_LINE.match(data, at, at + _LONGEST_CHUNK_LINE)
        self.is_doubtful |= line is not None
        return line

    def _keep_unfinished_line(self, rest: bytes) -> None:
        if self._may_be_unchunked and not _SLOPPY_CHUNK_LINE.match(rest + b"\n") and rest.strip():
            self.ends_with_connection = True
            self._add_to_body(rest.removeprefix(b"\r\n"))
        elif len(rest) >= _LONGEST_CHUNK_LINE or b"\n" in rest.lstrip():
            raise NotHttpError("its chunks are not valid HTTP")
        else:
            self._unread += rest
