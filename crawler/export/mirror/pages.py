"""The pages that the copy adds to those of the site."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, islice
from typing import NamedTuple

from crawler.export.mirror.links import href_of

_START = '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">\n'
_STYLE = """<style>
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
li { margin: .5rem 0 } small { display: block; opacity: .7 }
</style>
"""


class Entrance(NamedTuple):
    path: str
    url: str
    title: str | None


def forwarding_page(url: str) -> bytes:
    """Stands where a page was before it moved, so that bookmarks still work."""
    return f'{_START}{_refresh(url)}<title>Moved</title>\n<a href="{escape(url)}">This page has moved.</a>\n'.encode()


def front_page(title: str | None, entrances: Iterable[Entrance], withheld: Iterable[str]) -> Iterator[str]:
    """Lists the seeds and the withheld pages. With one seed and nothing else to say, it leads straight on."""
    entrances, withheld = iter(entrances), iter(withheld)
    first, first_withheld = list(islice(entrances, 2)), list(islice(withheld, 1))
    yield _START
    if len(first) == 1 and not first_withheld:
        yield _refresh(href_of(first[0].path))
    heading = escape(title or "Offline copy")
    yield f'<title>{heading}</title>\n{_STYLE}<h1 dir="auto">{heading}</h1>\n<ul>\n'
    for path, url, name in chain(first, entrances):
        address = f"<small>{escape(url)}</small>" if name else ""
        yield f'<li><a href="{href_of(path)}" dir="auto">{escape(name or url)}</a>{address}\n'
    yield "</ul>\n"
    if first_withheld:
        yield "<h2>Withheld</h2>\n<p>These asked not to be archived, so the links lead to the live site.\n<ul>\n"
        yield from (f'<li><a href="{escape(url)}">{escape(url)}</a>\n' for url in chain(first_withheld, withheld))
        yield "</ul>\n"


def _refresh(href: str) -> str:
    return f'<meta http-equiv="refresh" content="0; url={escape(href)}">\n'
