"""Read sitemaps: XML lists, XML indexes and plain text.

Real ones are often not well-formed, and hostile ones expand entities. Picking out the `<loc>`
elements copes with both, where an XML parser stops at the first stray `&`.
"""

import re
from itertools import islice
from typing import NamedTuple

import webencodings

from crawler.units import MIB

SIZE_LIMIT = 50 * MIB  # unpacked, as the protocol says

_ROOT = re.compile(r"<((?:[\w-]{1,20}:)?)(urlset|sitemapindex)[\s>]")
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_URL_LINE = re.compile(r"(?:^|(?<=\r))[ \t]*+(https?://[^\r\n]++)", re.IGNORECASE | re.MULTILINE)


class Sitemap(NamedTuple):
    locations: list[str]
    is_index: bool


def looks_like_sitemap(start: bytes, *, named: bool) -> bool:
    """Judged by content, since types and endings lie. Gzip and text count only if `named` as a sitemap."""
    text: str = webencodings.decode(start[:8192], webencodings.UTF8)[0]
    is_list = start.startswith(b"\x1f\x8b") or not text.lstrip().startswith("<")
    return bool(_ROOT.search(text)) or (named and is_list)


def read_sitemap(data: bytes, limit: int) -> Sitemap | None:
    """Up to `limit` entries, or None if this is no sitemap."""
    text: str = webencodings.decode(data, webencodings.UTF8)[0]
    if root := _ROOT.search(text, 0, 8192):
        # The root's own prefix keeps out <image:loc> and its kin.
        entry = re.compile(rf"<!--.*?(?:-->|\Z)|<{root[1]}loc>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]++))", re.DOTALL)
        locations = (m[1] or _ENTITY.sub(_character, m[2]) for m in entry.finditer(text) if m[1] or m[2])
        return Sitemap([each.strip() for each in islice(locations, limit)], root[2] == "sitemapindex")
    if not text.lstrip().startswith("<"):
        return Sitemap([match[1].strip() for match in islice(_URL_LINE.finditer(text), limit)], False)
    return None


def _character(entity: re.Match[str]) -> str:
    if entity[1]:
        return _NAMED[entity[1]]
    return chr(int(entity[2]) if entity[2] else int(entity[3], 16))
