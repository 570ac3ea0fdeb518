"""One consistent look at a job, which may be running."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from crawler.model import Capture, State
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

_THEN = f"""WITH {DOUBTS},
    earlier AS (
        SELECT captures.id, url_id, good, status, pass_number, at FROM captures JOIN urls ON urls.id = url_id
        WHERE at <= $1 AND NOT (
            pass_number = (SELECT number FROM this_pass) AND urls.origin IN (SELECT origin FROM doubted))),
    newest AS (
        SELECT id, url_id, row_number() OVER (PARTITION BY url_id ORDER BY at DESC) AS age FROM earlier WHERE good),
    last_word AS (
        SELECT url_id, status, pass_number, row_number() OVER (PARTITION BY url_id ORDER BY at DESC) AS age
        FROM earlier WHERE good OR status IN (304, 404, 410))
    SELECT {_ROW} CASE WHEN last_word.status >= 400 AND newest.id IS NOT NULL THEN last_word.pass_number END,
        {columns(Capture, "captures")}
    FROM urls JOIN last_word ON last_word.url_id = urls.id AND last_word.age = 1
    LEFT JOIN newest ON newest.url_id = urls.id AND newest.age = 1
    LEFT JOIN captures ON captures.id = newest.id"""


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
        sql, parameters = (_NOW, ()) if self.as_of is None else (_THEN, (self.as_of,))
        for values in self.reader.rows(tuple[Any, ...], f"{sql} ORDER BY urls.id", *parameters):
            row = msgspec.convert(values[:_WIDTH], UrlRow, strict=False)
            captured = values[_WIDTH] is not None
            yield Item(row, msgspec.convert(values[_WIDTH:], Capture, strict=False) if captured else None)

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
