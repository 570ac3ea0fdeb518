"""A page's own text: all that it shows, less the frame of navigation, side boxes and footers around it."""

import hashlib
import re
from urllib.parse import unquote

from turbohtml import Document

from crawler.content.text import NAVIGATION, NEVER_SHOWN, PERHAPS_NAVIGATION, body_of
from crawler.urls import name_of, path_of

_MAIN = "main, [role=main], article"
# Many a menu is not marked as one, so outside the main content no link counts.
_FRAME = f":is({NAVIGATION}, {PERHAPS_NAVIGATION}, a[href]):not(:is({_MAIN}) *)"
_SOUNDS_LIKE_A_WALL = re.compile(
    r"\b(?:id|reference|incident|request(?:ed)?|access|denied|forbidden|permissions?|allowed|authori[sz]ed|blocked"
    r"|not found|error|unavailable|log ?in|sign in|human|captcha|verif\w+|your (?:ip|browser))\b",
    re.IGNORECASE,
)
# What an error page tells of the request that it answers: an id, a time or an address.
_OF_THE_REQUEST = re.compile(
    r"(?<!\S)(?=\S{0,60}?(?:(?=[a-f]{0,7}\d)[\da-f]{8}|(?=[a-z]{0,15}\d)[a-z\d]{16}|\d:\d\d:\d\d|(?:\d+\.){3}\d))\S++",
    re.IGNORECASE | re.ASCII,
)


def own_blocks(document: Document) -> list[str]:
    """The blocks of the page's own text. It takes the frame out of the document."""
    body = body_of(document).remove(f"{NEVER_SHOWN}, noscript, [hidden]")
    holders = {holder for content in body.select(f"{_MAIN}, h1") for holder in content.ancestors}
    for element in body.select(_FRAME):
        if element not in holders:
            element.extract()
    return [block for line in body.to_text().splitlines() if (block := " ".join(line.split()))]


def likeness_of(blocks: list[str], url: str) -> str:
    """Equal for pages that say the same. A wall often quotes the address and the request, which do not count."""
    text, path = " ".join(blocks).replace(name_of(url), "…"), path_of(url).partition("?")[0]
    if _SOUNDS_LIKE_A_WALL.search(text):
        for address in (path_of(url), path, unquote(path)) if path != "/" else ():
            text = text.replace(address, "…")
        text = _OF_THE_REQUEST.sub("…", text)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


NO_TEXT = likeness_of([], "http://any/")
