"""Split a robots.txt into fields and values, as people really type them."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from crawler.units import KIB

SIZE_LIMIT = 500 * KIB


class Field(StrEnum):
    USER_AGENT = "User-agent"
    ALLOW = "Allow"
    DISALLOW = "Disallow"
    CRAWL_DELAY = "Crawl-delay"
    REQUEST_RATE = "Request-rate"
    VISIT_TIME = "Visit-time"
    SITEMAP = "Sitemap"
    CONTENT_SIGNAL = "Content-Signal"
    CONTENT_USAGE = "Content-Usage"


class Line(NamedTuple):
    number: int
    text: str  # as typed, without its comment
    field: Field | None  # None if we do not know it
    value: str


_SPELLINGS = {
    Field.USER_AGENT: r"user[-_ ]?a(?:ge|g|eg)nts?",
    Field.ALLOW: r"allow",
    Field.DISALLOW: r"d(?:is{0,3}|si|es)[- ]?al{1,3}[oa]w(?:ed|s)?|di(?:sl|as|s)l?low|dislalow|dis{1,2}all(?:o|wo)",
    Field.CRAWL_DELAY: r"crawl(?:er)?[-_ ]?delay",
    Field.REQUEST_RATE: r"request[-_ ]?rate",
    Field.VISIT_TIME: r"visit[-_ ]?time",
    Field.SITEMAP: r"site[-_ ]?maps?",
    Field.CONTENT_SIGNAL: r"content[-_ ]?signals?",
    Field.CONTENT_USAGE: r"content[-_ ]?usage",
}
_FIELD = re.compile(
    "(?:" + "|".join(f"(?P<{field.name}>{pattern})" for field, pattern in _SPELLINGS.items()) + r")"
    r"(?:\s*+[:：]|\s|$|(?=[/*]))",
    re.IGNORECASE,
)
_UNDECODED = re.compile("[\x00\udc80-\udcff]")


def decode(data: bytes) -> str:
    """The part of a file that counts, as text. Stray bytes become escapes, as they would in a URL."""
    is_cut, data = len(data) > SIZE_LIMIT, data[: SIZE_LIMIT + 1]
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # Notepad's "Unicode"
        data = data.decode("utf-16", "replace").encode()
    text = data.decode("utf-8-sig", "surrogateescape")
    if is_cut:
        text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]  # half a rule is another rule
    return _UNDECODED.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", text)


def read_lines(text: str) -> Iterator[Line]:
    """Every line that holds more than a comment."""
    for number, raw in enumerate(re.split(r"\r\n|[\r\n]", text), 1):
        if typed := raw.partition("#")[0].strip():
            match = _FIELD.match(typed)
            if match and match.lastgroup:
                yield Line(number, typed, Field[match.lastgroup], typed[match.end() :].strip())
            else:
                yield Line(number, typed, None, "")


def product_token(user_agent: str) -> str:
    """The name by which robots.txt addresses a crawler: `ourbot` for `OurBot/1.0 (+…)`."""
    token = re.split(r"[/\s(,;]", user_agent.strip(), maxsplit=1)[0].lower()
    return token if token == "*" else token.strip("\"'").rstrip("*")
