"""The `warcs` and `captures` tables, and reading a capture back from its file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from crawler.model import Capture, Mark, Original
from crawler.store.protocol import Id, Store, columns
from crawler.warc.encoding import decoded
from crawler.warc.places import file_and_offset
from crawler.warc.read import Record, read_record


class WarcRow(Struct, frozen=True, array_like=True):
    id: int
    path: str  # within the job's folder, with forward slashes
    length: int  # committed; anything past it is not yet, or never became, part of the job


ALL_WARCS = f"SELECT {columns(WarcRow)} FROM warcs WHERE length > 0 ORDER BY id"

_ORIGINAL = f"""original.id, original.url, original.at, original.record_id, original.digest,
    original.marks & {Mark.WITHHELD} <> 0"""


async def add_warc(store: Store, run: int, path_pattern: str) -> WarcRow:
    """The pattern has a place for the file's number."""
    number = await store.value("INSERT INTO warcs (run, path) VALUES ($1, '') RETURNING id", run)
    row = WarcRow(number, path_pattern.format(number), 0)
    await store.execute("UPDATE warcs SET path = $1 WHERE id = $2", row.path, number)
    return row


async def add(store: Store, captures: Sequence[Capture], warcs: Sequence[WarcRow]) -> None:
    await store.execute(f"INSERT INTO captures ({columns(Capture)}) SELECT * FROM batch", batch=captures)
    await store.execute("UPDATE warcs SET length = batch.length FROM batch WHERE warcs.id = batch.id", batch=warcs)


async def by_id(store: Store, capture_ids: Iterable[int]) -> dict[int, Capture]:
    sql = f"SELECT {columns(Capture)} FROM captures WHERE id IN (SELECT id FROM batch)"
    return {capture.id: capture for capture in await store.fetch(Capture, sql, batch=[*map(Id, capture_ids)])}


async def originals_of(store: Store, capture_ids: Iterable[int]) -> dict[int, Original]:
    """For each capture, the record that holds its payload."""
    rows = await store.fetch(
        tuple[int, int, str, float, str, str, bool],
        f"""SELECT captures.id, {_ORIGINAL} FROM captures JOIN captures AS original ON original.id = captures.payload
        WHERE captures.id IN (SELECT id FROM batch)""",
        batch=[Id(each) for each in capture_ids],
    )
    return {row[0]: Original(*row[1:]) for row in rows}


async def recent(store: Store, limit: int) -> list[tuple[str, Original]]:
    """The URLs of the newest whole bodies, each with the record that holds it."""
    rows = await store.fetch(
        tuple[str, int, str, float, str, str, bool],
        f"""SELECT newest.url, {_ORIGINAL} FROM (SELECT * FROM captures ORDER BY id DESC LIMIT $1) AS newest
        JOIN captures AS original ON original.id = newest.payload WHERE newest.good AND newest.status = 200""",
        limit,
    )
    return [(row[0], Original(*row[1:])) for row in rows]


@dataclass(frozen=True, slots=True)
class Stored:
    """A captured response. The body can be read once, through either `payload` or `body`."""

    headers: dict[str, str]
    payload: Iterator[bytes]  # as the server sent it

    @property
    def body(self) -> Iterator[bytes]:
        return decoded(self.payload, self.headers.get("content-encoding"))


class Archive:
    """The WARC files of a job."""

    def __init__(self, folder: Path, warcs: Iterable[WarcRow]) -> None:
        self.warcs = {row.id: row for row in warcs}
        self._paths = {number: folder / row.path for number, row in self.warcs.items()}

    def open(self, capture: Capture) -> Stored:
        own = self._record(capture.id, capture.length)
        if capture.payload == capture.id:
            return Stored(own.headers, own.payload)
        original = self._record(capture.payload, None)
        return Stored(own.headers or original.headers, original.payload)  # a 304's record has no head

    def _record(self, capture_id: int, length: int | None) -> Record:
        number, offset = file_and_offset(capture_id)
        return read_record(self._paths[number], offset, length or self.warcs[number].length - offset)


async def archive_of(store: Store, folder: Path) -> Archive:
    return Archive(folder, await store.fetch(WarcRow, ALL_WARCS))
