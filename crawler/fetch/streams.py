"""Tell an endless stream from a large file whose length is not stated.

Nothing proves that a body will never end, so the more it looks like a stream, the sooner it is cut off.
"""

import math
import re

from crawler.content.formats import content_type_of, media_type_of
from crawler.fetch.framing import length_of
from crawler.fetch.ranges import Fields

FULL_SPEED = 10**6  # bytes a second. Live sources seldom reach it, and so a body that keeps it up is never cut off

_LIVE_TYPES = ("multipart/x-mixed-replace", "text/event-stream")
_RADIO_FIELDS = frozenset(["icy-name", "icy-br", "icy-metaint", "icy-pub", "icy-genre", "ice-audio-info"])
_PRETENDED_LENGTH = 10**9  # some radios state one, for players that need it
_LIVE_START = re.compile(rb"\s{0,4}(--[^\r\n]{1,80}\r?\n(?i:content-(type|length)):|(data|event|retry):)")

_FILE_FIELDS = frozenset(["etag", "last-modified", "content-disposition", "content-encoding"])
_FILE_KINDS = r"zip|gz|gzip|tgz|tar|bz2|bzip2|xz|zst|zstd|7z|rar|iso|dmg|exe|bin|pdf|csv|tsv|sql|xml|parquet"
_FILE_TYPE = re.compile(rf".*[/+-]({_FILE_KINDS})(-compressed)?|application/(json|vnd\..*)")
_FILE_SUFFIX = re.compile(rf"\.({_FILE_KINDS})$", re.IGNORECASE)
_FILE_START = (b"PK\x03\x04", b"\x1f\x8b", b"%PDF-", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


def says_it_is_live(fields: Fields) -> bool:
    length = length_of(fields)
    if not _RADIO_FIELDS.isdisjoint(fields):
        return length is None or length >= _PRETENDED_LENGTH
    return length is None and media_type_of(content_type_of(fields)) in _LIVE_TYPES


def patience(url: str, fields: Fields, start: bytes, size: int, timeout: float) -> float:
    """The seconds after which a body of no stated length, and of `size` bytes so far, is taken for a stream."""
    media_type = media_type_of(content_type_of(fields))
    if _LIVE_START.match(start) and "content-disposition" not in fields:
        return timeout / 2
    is_named_as_file = _FILE_TYPE.fullmatch(media_type) or _FILE_SUFFIX.search(url.partition("?")[0])
    if is_named_as_file or start.startswith(_FILE_START) or not _FILE_FIELDS.isdisjoint(fields):
        return math.inf
    is_media = media_type.startswith(("audio/", "video/")) or media_type == "application/ogg"
    return (timeout / 2 if is_media else 2 * timeout) + size / FULL_SPEED
