"""Dead links, with every page that holds them. The job keeps one referrer only, so pages are read again."""

from collections.abc import Iterator

from msgspec import Struct

from crawler.discover import html, sitemaps
from crawler.discover.css import decode_css
from crawler.discover.formats import TEXT_REWRITERS, XHTML, Format, charset_of, content_type_of, format_of
from crawler.discover.links import Base
from crawler.model import Capture, Role, State
from crawler.store.urls import listed
from crawler.views.redirects import redirects_of
from crawler.views.snapshot import Snapshot
from crawler.warc.encoding import DamagedBodyError, gunzipped, read_up_to

DEAD = (State.MISSING, State.REFUSED, State.FAILED)

_DEAD_URLS = f"""
    SELECT url, state, reason FROM urls WHERE state IN {listed(DEAD)}
    UNION ALL SELECT url, state, why FROM hosts JOIN origins USING (host) JOIN urls USING (origin)
    WHERE state = 'queued' AND why LIKE 'set aside%'"""


class BrokenLink(Struct, frozen=True):
    url: str  # as the pages have it
    state: State
    reason: str
    redirects_to: str | None  # the dead end, where the URL itself only redirects
    pages: list[str]  # empty for a seed, or a URL that nothing links to any more


def broken_links(job: Snapshot) -> list[BrokenLink]:
    rows = job.reader.rows(tuple[str, State, str | None], _DEAD_URLS)
    dead = {url: BrokenLink(url, state, reason or "", None, []) for url, state, reason in rows}
    dead |= {link.url: link for link in _dead_redirects(job, dead)}
    for row, capture in job.items() if dead else ():
        if capture and not capture.location and row.gone is None:
            for url in dead.keys() & _links_in(job, capture, row.role):
                dead[url].pages.append(row.url)
    # The end of a redirect is named with its start, and needs no entry of its own unless it is linked.
    ends = {link.redirects_to for link in dead.values()}
    return [link for url, link in sorted(dead.items()) if link.pages or url not in ends]


def _dead_redirects(job: Snapshot, dead: dict[str, BrokenLink]) -> Iterator[BrokenLink]:
    with redirects_of(job) as redirects:
        for row, _ in job.redirects():
            end = redirects.final_url(row.url) if row.state is State.REDIRECTED else row.url
            if end is None:
                yield BrokenLink(row.url, row.state, "its redirects never end", None, [])
            elif end != row.url and end in dead:
                yield BrokenLink(row.url, dead[end].state, dead[end].reason, end, [])


def _links_in(job: Snapshot, capture: Capture, role: int) -> Iterator[str]:
    kind, base = format_of(capture.media_type, capture.url), Base(capture.url)
    may_be_sitemap = kind is Format.OTHER and role & (Role.SITEMAP | Role.SEED)
    if kind is Format.OTHER and not may_be_sitemap:
        return
    stored = job.archive.open(capture)
    charset = charset_of(content_type_of(stored.headers))
    try:
        data = read_up_to(gunzipped(stored.body), sitemaps.SIZE_LIMIT if may_be_sitemap else job.settings.max_page_size)
    except DamagedBodyError:
        return
    references: list[str] = []
    if kind is Format.HTML:
        document = html.parse_html(data, charset, xhtml=capture.media_type == XHTML)
        base = Base.of_page(document, capture.url)
        found = html.survey(document, requisites=True)
        references = found.links + found.nofollow_links + found.requisites
    elif kind in TEXT_REWRITERS:
        TEXT_REWRITERS[kind](decode_css(data, charset), references.append)
    elif sitemaps.looks_like_sitemap(data, named=bool(role & Role.SITEMAP)):
        sitemap = sitemaps.read_sitemap(data, job.settings.max_links)
        references = sitemap.locations if sitemap else []
    yield from base.locate_all(references)
