"""One consistent look at a job, which may be running."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from crawler.model import Capture, Mark, State
from crawler.settings import Settings
from crawler.store.captures import ALL_WARCS, Archive, WarcRow
from crawler.store.doubts import CURRENT_CAPTURE, CURRENT_GONE, DOUBTS
from crawler.store.job import JobFolder
from crawler.store.passes import LAST_PASS, Pass
from crawler.store.protocol import Reader, columns


class UrlRow(Struct, frozen=True, array_like=True, gc=False):
    id: int
    url: str
    state: State  # in the current pass
    reason: str | None
    role: int
    depth: int
    via: int | None  # the id of the URL that led here
    latest: int | None  # the capture of the last answer, good or not
    previous: int | None  # the good capture from before the current pass
    gone: int | None  # the pass in which it became a 404 or 410, after having been captured


class Item(NamedTuple):
    row: UrlRow
    capture: Capture | None  # the newest good one


_ROW = columns(UrlRow, "urls").removesuffix("urls.gone")
_WIDTH = len(UrlRow.__struct_fields__)

_NOW = f"""WITH {DOUBTS} SELECT {_ROW} {CURRENT_GONE}, {columns(Capture, "captures")}
    FROM urls LEFT JOIN captures ON captures.id = {CURRENT_CAPTURE}"""

# The captures up to the time $1, less those of a pass that is in doubt.
_BELIEVED = f"""{DOUBTS},
    believed AS (
        SELECT captures.* FROM captures LEFT JOIN urls ON urls.id = url_id
        WHERE at <= $1 AND NOT (pass_number = (SELECT number FROM this_pass)
            AND COALESCE(urls.origin, '') IN (SELECT origin FROM doubted)))"""

# The `urls` table knows only the present, so a past state is told from the last answer.
_STATE_THEN = f"""CASE
    WHEN answer.id = urls.latest AND urls.state IN ('{State.UNCHANGED}', '{State.TOO_LARGE}') THEN urls.state
    WHEN answer.good AND answer.status >= 300 THEN '{State.REDIRECTED}'
    WHEN answer.good THEN '{State.FETCHED}'
    WHEN answer.status = 304 AND answer.payload <> answer.id THEN '{State.UNCHANGED}'
    WHEN answer.status IN (404, 410) THEN '{State.MISSING}'
    WHEN answer.status BETWEEN 400 AND 499 THEN '{State.REFUSED}'
    ELSE '{State.FAILED}' END"""

_THEN = f"""WITH {_BELIEVED},
    aged AS (
        SELECT id, url_id, good, status, pass_number,
            row_number() OVER (PARTITION BY url_id ORDER BY at DESC) AS age,
            max(CASE WHEN good OR status = 304 THEN at END) OVER (PARTITION BY url_id) AS alive,
            max(CASE WHEN good THEN at END) OVER (PARTITION BY url_id) AS captured, at
        FROM believed WHERE url_id IS NOT NULL),
    past AS (
        SELECT url_id, max(CASE WHEN age = 1 THEN id END) AS latest,
            max(CASE WHEN good AND at = captured THEN id END) AS capture,
            min(CASE WHEN status IN (404, 410) AND at > alive THEN pass_number END) AS gone
        FROM aged GROUP BY url_id)
    SELECT urls.id, urls.url, {_STATE_THEN}, CASE WHEN answer.status >= 400 THEN 'HTTP ' || answer.status END,
        urls.role, urls.depth, urls.via, past.latest, urls.previous, past.gone, {columns(Capture, "captures")}
    FROM past JOIN urls ON urls.id = past.url_id JOIN captures AS answer ON answer.id = past.latest
    LEFT JOIN captures ON captures.id = past.capture"""

# The URLs whose last word up to the time $1 withholds them. A 304 has a say, but a mere redirect takes nothing back.
_MARKED = f"marks & {Mark.WITHHELD} <> 0"
_WITHHELD = f"""WITH {_BELIEVED} SELECT url FROM believed
    WHERE (good OR (status = 304 AND payload <> id)) AND (location IS NULL OR {_MARKED})
        AND url IN (SELECT url FROM captures WHERE {_MARKED})
    GROUP BY url HAVING max(at) = max(CASE WHEN {_MARKED} THEN at END)"""


class Snapshot:
    def __init__(self, folder: JobFolder, reader: Reader, settings: Settings, as_of: float | None) -> None:
        self.folder = folder
        self.reader = reader
        self.settings = settings
        self.as_of = as_of  # UTC; later captures are ignored

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.folder.path, self.reader.rows(WarcRow, ALL_WARCS))

    @cached_property
    def current_pass(self) -> Pass:
        return next(self.reader.rows(Pass, LAST_PASS))

    def items(self) -> Iterator[Item]:
        """Every known URL, in the order found. With `as_of`, those that had answered by then."""
        return self._items("TRUE")

    def redirects(self) -> Iterator[Item]:
        """The items whose capture is a redirect."""
        return self._items("captures.location IS NOT NULL")

    def _items(self, condition: str) -> Iterator[Item]:
        sql, parameters = (_NOW, ()) if self.as_of is None else (_THEN, (self.as_of,))
        for values in self.reader.rows(tuple[Any, ...], f"{sql} WHERE {condition} ORDER BY urls.id", *parameters):
            row = msgspec.convert(values[:_WIDTH], UrlRow, strict=False)
            captured = values[_WIDTH] is not None
            yield Item(row, msgspec.convert(values[_WIDTH:], Capture, strict=False) if captured else None)

    def history(self) -> Iterator[Capture]:
        """Every answer that views may use, good or not, by URL and then by time."""
        sql = f"WITH {_BELIEVED} SELECT {columns(Capture)} FROM believed ORDER BY url, at"
        return self.reader.rows(Capture, sql, math.inf if self.as_of is None else self.as_of)

    def last_answer(self, item: Item) -> Capture | None:
        """It may be an error or a 304, and so differ from the item's capture."""
        row, capture = item
        return capture if row.latest is None or (capture and capture.id == row.latest) else self.capture(row.latest)

    def withholds(self, capture: Capture) -> bool:
        if self.settings.include_withheld:
            return False
        return bool(capture.marks & Mark.WITHHELD) or capture.url in self._withheld_today

    @cached_property
    def _withheld_today(self) -> set[str]:
        """The word may have come after the capture: with a 304, or later than `as_of`."""
        is_any = self.reader.value(f"SELECT 1 FROM captures WHERE {_MARKED} LIMIT 1")  # far quicker, and mostly none
        return set(self.withheld_urls(math.inf)) if is_any else set()

    def withheld_urls(self, at: float) -> Iterator[str]:
        """The owner's last word covers older copies too."""
        return (url for (url,) in self.reader.rows(tuple[str], _WITHHELD, at))

    def prunes(self, row: UrlRow) -> bool:
        return row.gone is not None and self.settings.prune

    def row(self, url: str) -> UrlRow | None:
        return next(self.reader.rows(UrlRow, f"SELECT {columns(UrlRow)} FROM urls WHERE url = $1", url), None)

    def row_by_id(self, url_id: int | None) -> UrlRow | None:
        return next(self.reader.rows(UrlRow, f"SELECT {columns(UrlRow)} FROM urls WHERE id = $1", url_id), None)

    def capture(self, capture_id: int | None) -> Capture | None:
        sql = f"SELECT {columns(Capture)} FROM captures WHERE id = $1"
        return next(self.reader.rows(Capture, sql, capture_id), None)


@contextmanager
def snapshot_of(folder: JobFolder, as_of: float | None = None, **overrides: Any) -> Iterator[Snapshot]:
    """`overrides` are checked settings, which beat the job's own."""
    with folder.reading() as reader:
        yield Snapshot(folder, reader, Settings.layered(folder.saved_values(), overrides), as_of)
