"""When the rest of a body may be asked for, and whether an answer is that rest (RFC 9110, 13.1.5 and 14)."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from crawler.content.formats import parse_http_date
from crawler.fetch.framing import length_of
from crawler.model import GONE
from crawler.schedule.answers import is_trouble
from crawler.units import MINUTE

Fields = Mapping[str, str]

_STRONG_TAG = re.compile(r'"[!#-~]{0,500}"')
_RANGE = re.compile(r"bytes ([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})", re.IGNORECASE)
# A 206 may leave these out, but must not contradict them: only the first answer's head is stored.
_IF_REPEATED = ("last-modified", "content-encoding", "x-robots-tag")


class Span(NamedTuple):
    """Of the bytes in a 206."""

    start: int
    end: int  # past the last
    total: int


def validator_of(fields: Fields, received_at: float) -> str | None:
    """The If-Range that vouches for each byte of a body, if its head offers one."""
    tag, is_packed = fields.get("etag", ""), fields.get("content-encoding", "identity").lower() != "identity"
    if fields.get("accept-ranges", "").lower() == "none":
        return None
    if is_packed and length_of(fields) is None:  # packed on the fly, so the next time its bytes may differ
        return None
    if _STRONG_TAG.fullmatch(tag):
        return tag
    if tag.startswith("W/") or is_packed:  # all encodings of a file share its date
        return None
    # A file that had only just changed may have changed again within the same second.
    date = fields.get("last-modified", "")
    changed_at, sent_at = parse_http_date(date), parse_http_date(fields.get("date", "")) or received_at
    return date if changed_at is not None and date.isprintable() and sent_at - changed_at >= MINUTE else None


def span_of_same_file(first: Fields, later: Fields) -> Span | None:
    """What a 206 holds, if it is of the file that the first answer began."""
    match = _RANGE.fullmatch(later.get("content-range", ""))
    if not match or later.get("etag") != first.get("etag"):
        return None
    if any(later[name] != first.get(name) for name in _IF_REPEATED if name in later):
        return None
    span = Span(int(match[1]), int(match[2]) + 1, int(match[3]))
    return span if span.start < span.end <= span.total and length_of(first) in (None, span.total) else None


def objects_to_range(status: int) -> bool:
    """Whether asking without a range may fare better. Filters refuse one with all kinds of status."""
    return status == 501 or (status >= 400 and status not in GONE and not is_trouble(status))
