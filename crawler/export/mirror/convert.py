"""Make a page, stylesheet or script work from disk, where no header says what it is."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import webencodings
from turbohtml import Document, Element

from crawler.content import html
from crawler.content.css import Replace, declared_encoding, decode_css, undeclared_codec
from crawler.content.formats import TEXT_REWRITERS, XHTML, Format, charset_of
from crawler.content.heavy import HeavyPage, is_heavy
from crawler.content.links import Base
from crawler.content.svg import rewrite_svg

_REWRITERS = TEXT_REWRITERS | {Format.SVG: partial(rewrite_svg, links=True)}
_PRESCAN = 1024  # browsers look this far for a page's encoding
_META_CHARSET = re.compile(rb"""<meta\s[^<>]*?charset=["']?([\w-]+)[^<>]*>""", re.IGNORECASE)
_XML_ENCODING = re.compile(r"""\A(<\?xml[^<>]*?encoding\s*=\s*["'])[\w.-]+""")
_FETCHING = ("link", "script", "img", "image", "audio", "video", "use")
_PROLOGUE = re.compile(r"(?:\s*+<(?:!--.*?--|[!?][^>]*+|(?:html|head)(?:\s[^<>]*+)?)>)*+", re.IGNORECASE | re.DOTALL)


class Source(NamedTuple):
    data: bytes
    content_type: str
    url: str
    media_type: str
    refresh: str  # what its `Refresh` header asks for


class Converted(NamedTuple):
    data: bytes
    needs_server: bool = False  # it uses what browsers refuse to load from disk


def convert_page(source: Source, replacer: Callable[[Base], Replace]) -> Converted:
    """The page stays in its encoding, which its scripts, stylesheets and forms may rely on."""
    if not is_heavy(source.data):
        with suppress(MemoryError, RecursionError):
            return _convert_tree(source, replacer)
    return _convert_tags(source, replacer)


def _convert_tree(source: Source, replacer: Callable[[Base], Replace]) -> Converted:
    charset, is_xhtml = charset_of(source.content_type), source.media_type == XHTML
    document = html.parse_html(source.data, charset, for_rewriting=True, xhtml=is_xhtml)
    if source.refresh:
        document.select("head")[0].append(_refresh_element(source))
    html.rewrite(document, replacer(Base.of_page(document, source.url)), _free_from_server)
    encoding = _encoding_for(document)
    elements = _free_from_server(document)
    needs_server, declarations = any(map(_needs_server, elements)), _declarations(elements)
    if len(declarations) == 1:
        page = _encoded(document, encoding)
        declared = _META_CHARSET.search(page, 0, _PRESCAN)
        labels = [declarations[0][1], declared[1].decode() if declared else ""]
        if all(webencodings.lookup(label) is encoding for label in labels):
            return Converted(page, needs_server)
    for meta, _ in declarations:
        meta.extract()
    document.select("head")[0].insert(0, Element("meta", {"charset": encoding.name}))
    return Converted(_with_mark_if_late(_encoded(document, encoding), encoding), needs_server)


def _convert_tags(source: Source, replacer: Callable[[Base], Replace]) -> Converted:
    """The same with no tree of the whole page."""
    page = HeavyPage(source.data, charset_of(source.content_type), xhtml=source.media_type == XHTML)
    replace, encoding = replacer(Base.of_page(page.start, source.url)), _encoding_for(page.start)
    needs_server = False

    def edit(tags: Document) -> None:
        nonlocal needs_server
        html.rewrite(tags, replace, _free_from_server)
        elements = _free_from_server(tags)
        needs_server |= any(map(_needs_server, elements))
        for meta, _ in _declarations(elements):
            meta.extract()

    added = Element("meta", {"charset": encoding.name}).html
    if source.refresh:
        (refresh := _refresh_element(source)).rewrite_links(replace)
        added += refresh.html
    parts = page.edited(edit)
    first = next(parts)
    start = prologue.end() if (prologue := _PROLOGUE.match(first)) else 0
    texts = chain([first[:start], added, first[start:]], parts)
    data = b"".join(webencodings.iter_encode(texts, encoding, "xmlcharrefreplace"))
    return Converted(_with_mark_if_late(data, encoding), needs_server)


def _refresh_element(source: Source) -> Element:
    return Element("meta", {"http-equiv": "refresh", "content": source.refresh})


def _encoding_for(document: Document) -> webencodings.Encoding:
    encoding = webencodings.lookup(document.encoding or "")
    if encoding is None or encoding.name.startswith(("utf-16", "replacement", "x-user")):
        return webencodings.UTF8  # a meta element cannot declare those
    return encoding


def _with_mark_if_late(page: bytes, encoding: webencodings.Encoding) -> bytes:
    is_late = encoding is webencodings.UTF8 and not _META_CHARSET.search(page, 0, _PRESCAN)
    return codecs.BOM_UTF8 + page if is_late else page


def _encoded(document: Document, encoding: webencodings.Encoding) -> bytes:
    page: bytes = webencodings.encode(document.to_source(), encoding, "xmlcharrefreplace")
    return page


def _declarations(elements: list[Element]) -> list[tuple[Element, str]]:
    """The meta elements that name an encoding, each with its label."""
    labels = (
        (meta, meta.attr("charset") or (meta.attr("http-equiv") and charset_of(meta.attr("content"))))
        for meta in elements
        if meta.tag == "meta"
    )
    return [(meta, label) for meta, label in labels if label]


def _free_from_server(document: Document) -> list[Element]:
    """Drop what holds only at the page's own address. Returns the elements looked at, to spare another walk."""
    elements = html.elements_named(document, "base", "meta", *_FETCHING)
    for element in elements:
        if element.tag == "base":
            element.attrs.pop("href", None)
            if not element.attrs:
                element.extract()
        elif element.tag != "meta":
            element.attrs.pop("integrity", None)
            element.attrs.pop("crossorigin", None)
        elif (element.attr("http-equiv") or "").lower() == "content-security-policy":
            element.extract()
    return elements


def _needs_server(element: Element) -> bool:
    if element.tag == "script" and (element.attr("type") or "").lower() == "module":
        return bool(element.attr("src")) or "import" in element.text
    return element.tag == "use" and not (element.attr("href") or element.attr("xlink:href") or "#").startswith("#")


def convert_text(data: bytes, content_type: str | None, kind: Format, replace: Replace) -> Converted:
    charset = charset_of(content_type)
    text = _REWRITERS[kind](decode_css(data, charset), replace)
    if declared_encoding(data, charset) is None:  # it takes the encoding of its page, so its bytes must stay
        return Converted(text.encode(undeclared_codec(data), "backslashreplace"))
    if kind is Format.SVG:
        text = _XML_ENCODING.sub(r"\1UTF-8", text)
    # A byte-order mark outranks both @charset and the page.
    needs_mark = kind in (Format.CSS, Format.SCRIPT) and not text.isascii()
    return Converted(text.encode("utf-8-sig" if needs_mark else "utf-8", "backslashreplace"))
