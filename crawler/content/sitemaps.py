"""Read sitemaps: XML lists, XML indexes, feeds and plain text.

Real ones are often not well-formed, and hostile ones expand entities. Picking out the `<loc>`
elements copes with both, where an XML parser stops at the first stray `&`.
"""

import re
from itertools import islice
from typing import NamedTuple

import webencodings

from crawler.content.encoding import GZIP_MAGIC, DamagedBodyError, gunzipped
from crawler.units import MIB

SIZE_LIMIT = 50 * MIB  # unpacked, as the protocol says
SITEMAP_NAME = re.compile(r"sitemap[^/]*$|\.xml\.gz$", re.IGNORECASE)

_HEAD = 8192  # the root element is looked for this far

_ROOT = re.compile(r"<((?:[\w-]{1,20}:)?)(urlset|sitemapindex|rss|feed|html)[\s>]", re.IGNORECASE)
_FIRST_ELEMENT = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s++|<\?[^<>]*+>|<!--.*?-->)*+<(?:[\w-]{1,20}:)?(?:urlset|sitemapindex)[\s>]", re.DOTALL
)
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+https?://\S++[ \t]*+(?:[\r\n]|\Z)")
_COMMENT = r"<!--.*?(?:-->|\Z)"
# Text that runs to the end of the file was cut off, and half a URL is another URL.
_CONTENT = r"(?:\s[^<>]*+)?(?<!/)>\s*+(?:<!\[CDATA\[(?P<raw>[^<>]*)\]\]>|(?P<escaped>[^<]++)(?=<))"
_ATOM_LINK = r"""<link(?![^<>]*\srel=["'](?!alternate))(?=\s)[^<>]*?\shref=["'](?P<escaped>[^<>"']++)(?P<raw>)"""
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_URL_LINE = re.compile(r"(?:^|(?<=\r))[ \t]*+(https?://[^\r\n]++)", re.IGNORECASE | re.MULTILINE)


class Sitemap(NamedTuple):
    locations: list[str]
    is_index: bool


def looks_like_sitemap(start: bytes, *, named: bool) -> bool:
    """Judged by content, since types and endings lie. Gzip, feeds and text count only if `named` as a sitemap."""
    text: str = webencodings.decode(start[:_HEAD], webencodings.UTF8)[0]
    root = _root(text)[1]
    is_list = start.startswith(GZIP_MAGIC) or root in ("rss", "feed") or not (root or _is_markup(text))
    return root in ("urlset", "sitemapindex") or (named and is_list)


def is_surely_sitemap(start: bytes, url: str) -> bool:
    """For the target of a link, which may be anything: a page about sitemaps, a feed, a packed dump."""
    if start.startswith(GZIP_MAGIC):
        try:
            start = next(gunzipped(iter([start])), b"")
        except DamagedBodyError:
            return False
    return bool(
        _FIRST_ELEMENT.match(start, 0, _HEAD) or (_FIRST_LINE.match(start, 0, _HEAD) and SITEMAP_NAME.search(url))
    )


def read_sitemap(data: bytes, limit: int) -> Sitemap | None:
    """Up to `limit` entries, or None if this is no sitemap."""
    text: str = webencodings.decode(data, webencodings.UTF8)[0]
    prefix, root = _root(text)
    if root == "html" or (not root and _is_markup(text)):
        return None
    if not root:
        return Sitemap([match[1].strip() for match in islice(_URL_LINE.finditer(text), limit)], False)
    # The root's own prefix keeps out <image:loc> and its kin.
    entry = {"rss": f"<link{_CONTENT}", "feed": _ATOM_LINK}.get(root, f"<{prefix}loc{_CONTENT}")
    matches = re.finditer(f"{_COMMENT}|{entry}", text, re.DOTALL | re.IGNORECASE)
    return Sitemap(list(islice(filter(None, map(_location, matches)), limit)), root == "sitemapindex")


def _root(text: str) -> tuple[str, str]:
    """The root element's namespace prefix and name, or empty strings."""
    root = _ROOT.search(re.sub(_COMMENT, "", text[:_HEAD], flags=re.DOTALL))
    return (root[1], root[2].lower()) if root else ("", "")


def _is_markup(text: str) -> bool:
    return text[:_HEAD].lstrip().startswith("<")


def _location(entry: re.Match[str]) -> str:
    location = entry["raw"] or _ENTITY.sub(_character, entry["escaped"] or "")
    return "" if location.startswith("&") else location.strip()  # an entity of the file's own is never expanded


def _character(entity: re.Match[str]) -> str:
    if entity[1]:
        return _NAMED[entity[1]]
    return chr(int(entity[2]) if entity[2] else int(entity[3], 16))
