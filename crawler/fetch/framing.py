"""What a strictly spelt head says of where its body ends, and of the connection after that. No I/O."""

import math
import re
from collections.abc import Mapping

from msgspec import Struct

from crawler.fetch.failures import NotHttpError

_FIELDS = re.compile(rb"(?i)\n(content-length|transfer-encoding|(?:proxy-)?connection|keep-alive|set-cookie):(.*)\r")
_LENGTH_FIELD = re.compile(rb"(?i)\n(?=content-length:)")
_TIMEOUT = re.compile(rb'(?i)\btimeout *= *"?(\d{1,9})')
_MOST_DIGITS = 18


class ResponseHead(Struct):
    status: int
    text: bytes  # has at most one Content-Length, which is a plain number and true of the body
    cookies: list[str]
    length: int | None  # of the body. None if chunks or the end of the connection tell it
    is_chunked: bool = False
    is_last: bool = False  # on its connection: the server says so, or its framing is doubtful
    idle_timeout: float = math.inf  # seconds after which the server closes the connection


def read_head(text: bytes) -> ResponseHead:
    head = ResponseHead(int(text[9:12]), text, [], None)
    lengths, codings, options = [], b"", b""
    for name, value in _FIELDS.findall(text):
        name = name.lower()
        if name == b"content-length":
            lengths.append(value.strip())
        elif name.endswith(b"connection"):
            options += value.lower()
        elif name == b"transfer-encoding":
            codings += b"," + value.lower()
        elif name == b"set-cookie":
            head.cookies.append(value.strip().decode(errors="surrogateescape"))
        elif timeout := _TIMEOUT.search(value):
            head.idle_timeout = int(timeout[1])
    is_old = text.startswith(b"HTTP/1.0")
    head.is_last = b"close" in options or (is_old and b"keep-alive" not in options)
    is_plain = len(lengths) == 1 and _is_number(lengths[0])
    head.length = int(lengths[0]) if is_plain else _agreed_length(lengths)
    if codings:
        _heed_codings(head, re.findall(rb"[\w-]+", codings))
        head.is_last |= is_old
    if head.status < 200 or head.status in (204, 304):
        # Only a 304 may describe a body that it does not have.
        head.is_last |= head.status != 304 and bool(head.length or head.is_chunked or head.status < 200)
        if lengths and not (is_plain and head.length == 0):
            _restate_length(head, None)
        head.length, head.is_chunked = 0, False
    elif lengths and (head.is_chunked or not is_plain):
        head.length, head.is_last = None if head.is_chunked else head.length, True
        _restate_length(head, head.length)
    return head


def length_of(fields: Mapping[str, str]) -> int | None:
    """`fields` are of a head that `read_head` has passed, so a length among them is a plain number."""
    return int(fields["content-length"]) if "content-length" in fields else None


def _is_number(value: bytes) -> bool:
    return value.isdigit() and len(value) <= _MOST_DIGITS


def _agreed_length(fields: list[bytes]) -> int | None:
    """A length that is no number counts as none, as in browsers."""
    values = filter(None, map(bytes.strip, b",".join(fields).split(b",")))
    lengths = {int(value) if _is_number(value) else None for value in values}
    if len(lengths) > 1:
        raise NotHttpError("it states two different lengths")
    return lengths.pop() if lengths else None


def _heed_codings(head: ResponseHead, codings: list[bytes]) -> None:
    """Others, such as "identity" or "binary", change nothing."""
    head.is_chunked = b"chunked" in codings
    head.is_last |= codings != [b"chunked"]
    if b"gzip" in codings and b"\ncontent-encoding:" not in head.text.lower():
        _add_field(head, b"Content-Encoding: gzip")  # the body is stored packed, and readers look only there


def _restate_length(head: ResponseHead, length: int | None) -> None:
    head.text = _LENGTH_FIELD.sub(b"\nX-Original-", head.text)
    if length is not None:
        _add_field(head, b"Content-Length: %d" % length)


def _add_field(head: ResponseHead, field: bytes) -> None:
    head.text = b"%s%s\r\n\r\n" % (head.text.removesuffix(b"\r\n"), field)
