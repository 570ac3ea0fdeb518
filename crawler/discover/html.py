"""References in HTML. `references` and `rewrite` walk the same places, so a mirror finds what it links."""

import re
from collections.abc import Iterator
from enum import Enum, auto

import turbohtml
from turbohtml import Document, Element

from crawler.discover.css import Replace, plain_css
from crawler.discover.scripts import rewrite_import_map, rewrite_imports

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-poster", "data-bg")
_LAZY_SETS = ("data-srcset", "data-lazy-srcset")
_MEDIA = ("img", "source", "video", "audio", "iframe")
# The places that turbohtml's own link walk does not know.
_LAZY_ELEMENTS = ", ".join(f"[{name}]" for name in _LAZY + _LAZY_SETS)
_INLINE_SCRIPTS = {"module": rewrite_imports, "importmap": rewrite_import_map}
_MAX_NESTING = 3
_LOOKS_LIKE_FILE = re.compile(r"(?=.*?(?:/|\.[A-Za-z]))[^\s{}<>]++")
_SELF_CLOSED = re.compile(
    rb"<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)[\s/])(\w++)([^<>]*+)(?<=/)>"
)
_NEEDED_RELS = re.compile(r"stylesheet|icon|manifest|preload|startup-image", re.IGNORECASE)
_PAGE_RELS = re.compile(r"\b(?:next|prev|previous)\b", re.IGNORECASE)
_NOT_FETCHED = frozenset(["action", "formaction", "ping", "cite", "longdesc", "codebase", "archive"])


class Use(Enum):
    """What a page does with a reference."""

    LINK = auto()
    NOFOLLOW_LINK = auto()
    REQUISITE = auto()


def parse_html(data: bytes, charset: str | None, *, for_rewriting: bool = False, xhtml: bool = False) -> Document:
    if xhtml:  # read as HTML, `<script/>` would swallow the rest of the page
        data = _SELF_CLOSED.sub(lambda tag: b"<%s%s></%s>" % (tag[1], tag[2][:-1], tag[1]), data)
    try:
        return turbohtml.parse(
            data,
            encoding=charset,
            detect_encoding=True,
            positions=False,
            source_locations=for_rewriting,
            allow_declarative_shadow_roots=False,  # a shadow root is neither searched nor written back
        )
    except LookupError:  # browsers ignore a label that they do not know
        return parse_html(data, None, for_rewriting=for_rewriting)


def references(document: Document, *, requisites: bool) -> dict[Use, list[str]]:
    """The references to fetch, as written."""
    found: dict[Use, list[str]] = {use: [] for use in Use}
    links, needed = found[Use.LINK], found[Use.REQUISITE]
    for anchor in document.iter_elements(("a", "area")):
        if href := anchor.attr("href") or anchor.attr("xlink:href"):
            rel = anchor.attr("rel")
            nofollow = rel and "nofollow" in rel.lower().replace(",", " ").split()
            (found[Use.NOFOLLOW_LINK] if nofollow else links).append(href)
    for element in document.iter_elements(("frame", "iframe", "link")):
        if element.tag != "link":
            links += filter(None, [element.attr("src")])
        elif _PAGE_RELS.search(element.attr("rel") or ""):
            links += filter(None, [element.attr("href")])
    if (refresh := document.meta_refresh()) and refresh[1]:
        links.append(refresh[1])
    if requisites:
        _find_requisites(document, needed)
    return found


def rewrite(document: Document, replace: Replace, nesting: int = 0) -> None:
    """Pass every reference in the document through `replace`, whether or not a crawl would fetch it."""
    namespaces = _make_css_plain(document)
    document.rewrite_links((lambda url: None if url in namespaces else replace(url)) if namespaces else replace)
    _rewrite_extras(document, replace)
    for frame, inner in _embedded(document, nesting):
        rewrite(inner, replace, nesting + 1)
        frame.attrs["srcdoc"] = inner.html


def _find_requisites(document: Document, needed: list[str], nesting: int = 0) -> None:
    namespaces = _make_css_plain(document)
    needed += [url for url in _requisites(document) if url not in namespaces]
    _rewrite_extras(document, needed.append)
    for _, inner in _embedded(document, nesting):
        _find_requisites(inner, needed, nesting + 1)


def _embedded(document: Document, nesting: int) -> Iterator[tuple[Element, Document]]:
    for frame in list(document.iter_elements("iframe")):
        if (markup := frame.attr("srcdoc")) and nesting < _MAX_NESTING:
            yield frame, turbohtml.parse(markup, positions=False)


def _requisites(node: Document) -> Iterator[str]:
    for element, attribute, url in node.links():
        if attribute in ("href", "xlink:href"):
            tag = element.tag
            if tag in ("a", "area", "base"):
                continue
            if tag == "link" and not _NEEDED_RELS.search(element.attr("rel") or ""):
                continue
        elif attribute in _NOT_FETCHED or attribute == "content":
            continue
        yield url


def _make_css_plain(document: Document) -> set[str]:
    namespaces: set[str] = set()
    for element in document.select('style, [style*="image-set" i]'):
        css = element.text if element.tag == "style" else element.attr("style") or ""
        plain, declared = plain_css(css)
        namespaces |= declared
        if plain != css and element.tag == "style":
            element.text = plain
        elif plain != css:
            element.attrs["style"] = plain
    return namespaces


def _rewrite_extras(document: Document, replace: Replace) -> None:
    for script in list(document.iter_elements("script")):
        rewrite_code = _INLINE_SCRIPTS.get((script.attr("type") or "").lower())
        if rewrite_code and (code := rewrite_code(script.text, replace)) != script.text:
            script.text = code
    for element in document.select(_LAZY_ELEMENTS):
        for name in _LAZY + _LAZY_SETS:
            value = element.attr(name)
            # Elsewhere, these names are used for anything at all.
            if value and ((element.tag in _MEDIA and "src" in name) or _LOOKS_LIKE_FILE.fullmatch(value)):
                standard = "srcset" if name in _LAZY_SETS else "style" if value.startswith("url(") else "src"
                stand_in = Element("img", {standard: value})
                stand_in.rewrite_links(replace)
                element.attrs[name] = stand_in.attr(standard)


def metas(document: Document) -> Iterator[tuple[str, str]]:
    """Each meta element's lower-case name, and its content."""
    for meta in document.iter_elements("meta"):
        if name := meta.attr("name") or meta.attr("http-equiv"):
            yield name.strip().lower().replace("x-robots-tag", "robots"), meta.attr("content") or ""


def title_of(document: Document) -> str | None:
    title = next(document.iter_elements("title"), None)
    if title is None or title.namespace is not turbohtml.Namespace.HTML:
        return None
    return " ".join(title.text.split())[:1000] or None


def needs_script(document: Document) -> bool:
    """Whether the page is an empty shell that scripts fill. It takes the scripts out of the document."""
    if next(document.iter_elements("script"), None) is None or (body := document.find("body")) is None:
        return False
    body.remove("script, style, noscript, template")
    return len(body.text.strip()) < 40 and not body.select_one("img, video, iframe, svg, a[href]")
