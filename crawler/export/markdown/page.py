"""One page as Markdown, under a YAML header that says where it is from."""

import json
import re
from typing import NamedTuple

from turbohtml import Element, Markdown

from crawler.content.links import Base
from crawler.content.text import chosen_parts
from crawler.export.pages import Page
from crawler.urls import absolute

# Otherwise a list in a cell is passed on as the site's own HTML, event handlers and all.
_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))
# A Markdown cell is one line, so such a table is layout, and its content is better off without it.
_LAYOUT_TABLE = "table:has(pre, table, h1, h2, h3, h4, h5, h6)"
_TABLE_PARTS = ":scope > caption, :scope > * > tr > :is(td, th)"
_HARMLESS_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class MarkdownPage(NamedTuple):
    gist: str  # the same for the same content at any URL
    file: str


def markdown_page(page: Page, choice: str) -> MarkdownPage | None:
    """None if the page has no text to give."""
    if page.noindex:
        return None
    if page.is_html:
        document = page.parse()
        base, parts = Base.of_page(document, page.url).url, chosen_parts(document, choice)
        gist = "\n".join(part.to_markdown(_STYLE) for part in parts)  # before links are resolved
        body = "\n\n".join(filter(None, (_converted(part, base) for part in parts)))
    else:
        block = Element("pre")
        block.text = gist = page.text or ""
        body = block.to_markdown() if gist.strip() else ""
    return MarkdownPage(gist, f"---\n{_header(page)}---\n\n{_CONTROLS.sub('', body)}\n") if body.strip() else None


def _converted(part: Element, base: str) -> str:
    for element in [part, *part.iter_elements(("a", "img"))]:
        name = "src" if element.tag == "img" else "href"
        if (reference := element.attr(name)) is not None:
            url = absolute(reference, base)
            if url and url.startswith(_HARMLESS_SCHEMES):
                element.attrs[name] = url
            else:
                del element.attrs[name]
    holder = Element("div")
    holder.append(part)
    for table in holder.select(_LAYOUT_TABLE):
        table.replace_with(*(_as_block(cell) for cell in table.select(_TABLE_PARTS)), Element("div"))
    return holder.to_markdown(_STYLE)


def _as_block(cell: Element) -> Element:
    block = Element("div")
    block.extend(list(cell.children))
    return block


def _header(page: Page) -> str:
    fields = {
        "url": page.url,
        "title": page.title,
        "time": page.fetched_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "signals": page.signals,
    }
    # JSON is YAML, but for a few characters that YAML wants escaped.
    lines = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
