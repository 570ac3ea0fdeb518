"""What the page shows. Each function does a bounded amount of work, so that a large job answers quickly."""

import os
import string
import time
from collections.abc import Sequence
from heapq import nsmallest
from urllib.parse import quote

from msgspec import Struct

from crawler.errors import CrawlerError
from crawler.model import Mark, State
from crawler.store.job import JobFolder
from crawler.store.passes import Run
from crawler.store.protocol import columns
from crawler.store.urls import listed
from crawler.units import printable
from crawler.views.audit import Receipt, audit_of
from crawler.views.audit.words import receipt_lines
from crawler.views.snapshot import Snapshot
from crawler.views.status import Status, status_of
from crawler.warc.places import FILE_SPAN, place

BARS = 90
SAMPLES = 6000  # captures whose time is looked at, however many there are
SEARCH_SPAN = 250_000  # URLs that one search looks through; the page asks again for the rest
RECEIPTS = 200
_BAR_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400)


class Overview(Struct, frozen=True):
    name: str
    at: float
    status: Status


def overview_of(job: Snapshot, hosts: int) -> Overview:
    name = job.settings.title or job.folder.path.resolve().name
    return Overview(printable(name), time.time(), status_of(job, hosts))


class Throughput(Struct, frozen=True):
    start: float  # UTC
    step: float  # seconds to a bar
    rates: list[float]  # responses a second


def throughput_of(job: Snapshot) -> Throughput:
    """Of the last run that got any response, together with the workers that ran beside it."""
    last = f"SELECT {columns(Run)} FROM runs WHERE session = (SELECT max(session) FROM runs WHERE responses > 0)"
    runs = list(job.reader.rows(Run, last))
    if not runs:
        return Throughput(time.time(), 1, [])
    stride, times = sum(run.responses for run in runs) // SAMPLES + 1, []
    files = "SELECT warcs.id FROM warcs JOIN runs ON runs.id = warcs.run WHERE session = $1"
    sample = "SELECT id, at FROM captures WHERE id > $1 AND id < $2 ORDER BY id LIMIT 1 OFFSET $3"
    for (file,) in job.reader.rows(tuple[int], files, runs[0].session):
        after, end = place(file, 0) - 1, place(file, FILE_SPAN)
        while found := next(job.reader.rows(tuple[int, float], sample, after, end, stride - 1), None):
            after = found[0]
            times.append(found[1])
    is_live = any(run.ended_at is None for run in runs) and job.folder.is_running()
    start = min([run.started_at for run in runs] + times)
    span = max([time.time() if is_live else start, *times]) - start
    step = next((seconds for seconds in _BAR_SECONDS if span < BARS * seconds), span // BARS + 1)
    counts = [0] * (int(span // step) + 1)
    for at in times:
        counts[int((at - start) // step)] += stride
    # The last bar covers less time than the others.
    widths = [step] * (len(counts) - 1) + [max(span % step, step / 2)]
    return Throughput(start, step, [round(count / width, 4) for count, width in zip(counts, widths, strict=True)])


class ListedUrl(Struct, frozen=True):
    id: int
    url: str
    state: State
    reason: str | None
    title: str | None


class UrlList(Struct, frozen=True):
    urls: list[ListedUrl]
    after: int | None  # where to go on; None at the end


def find_urls(
    job: Snapshot,
    text: str = "",
    states: Sequence[State] = (),
    after: int = 0,
    limit: int = 50,
    span: int = SEARCH_SPAN,
) -> UrlList:
    """The URLs that contain `text`, in any letter case, in the order found."""
    hidden = Mark.NOINDEX | (0 if job.settings.include_withheld else Mark.WITHHELD)
    sql = f"""
        SELECT urls.id, urls.url, state, reason,
            CASE WHEN (captures.marks | COALESCE(answer.marks, 0)) & {hidden} = 0 THEN captures.title END
        FROM urls LEFT JOIN captures ON captures.id = urls.capture
        LEFT JOIN captures AS answer ON answer.id = urls.latest AND answer.status = 304
        WHERE urls.id > $1 AND urls.id <= $2 {f"AND state IN {listed(states)}" if states else ""}
            AND ($3 = '' OR strpos(lower(urls.url), $3) > 0)
        ORDER BY urls.id LIMIT $4"""
    # URLs are stored escaped, but people search for the letters.
    wanted = quote(text.strip(), safe=string.punctuation, errors="replace").lower()
    rows = job.reader.rows(tuple[int, str, State, str | None, str | None], sql, after, after + span, wanted, limit + 1)
    urls = [ListedUrl(*row) for row in rows]
    if len(urls) > limit:
        return UrlList(urls[:limit], urls[limit - 1].id)
    is_last = after + span >= (job.reader.value("SELECT max(id) FROM urls") or 0)
    return UrlList(urls, None if is_last else after + span)


class ShownReceipt(Struct, frozen=True):
    host: str
    requests: int
    breaches: int
    lines: list[tuple[str, str]]


class ShownAudit(Struct, frozen=True):
    at: float
    passed: bool = False
    hosts: int = 0
    requests: int = 0
    breaches: int = 0
    notes: list[str] = []
    receipts: list[ShownReceipt] = []  # those with most breaches, then those with most requests


def shown_audit(folder: JobFolder) -> ShownAudit:
    began, kept = time.time(), list[Receipt]()

    def foremost() -> list[Receipt]:
        return nsmallest(RECEIPTS, kept, key=lambda each: (-each.breach_count, -each.requests))

    def keep(receipt: Receipt) -> None:
        kept.append(receipt)
        if len(kept) > 10 * RECEIPTS:
            kept[:] = foremost()

    try:
        audit = audit_of(folder, on_receipt=keep)
    except (CrawlerError, OSError) as error:
        return ShownAudit(began, notes=[_within(folder, str(error))])
    receipts = [ShownReceipt(r.host, r.requests, r.breach_count, list(receipt_lines(r))) for r in foremost()]
    notes = [_within(folder, note) for note in audit.damage + audit.notes]
    return ShownAudit(began, audit.passed, audit.hosts, audit.requests, audit.breaches, notes, receipts)


def _within(folder: JobFolder, message: str) -> str:
    """A report is passed on, and need not tell where the job lies."""
    return printable(message.replace(f"{folder.path.parent}{os.sep}", "", 1))
