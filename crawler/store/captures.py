"""The `warcs` and `captures` tables, and reading a capture back from its file."""

import math
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from crawler.model import Capture, Response
from crawler.store.protocol import AMONG, Store, columns, ids
from crawler.warc.blobs import Spool
from crawler.warc.files import WarcFile, file_and_offset
from crawler.warc.read import Record, read_record


class WarcRow(Struct, frozen=True, array_like=True):
    id: int
    path: str  # within the job's folder, with forward slashes
    length: int  # committed; anything past it is not yet, or never became, part of the job


ALL_WARCS = f"SELECT {columns(WarcRow)} FROM warcs WHERE length > 0 ORDER BY id"


async def add_warc(store: Store, run: int, path_pattern: str) -> WarcRow:
    """The pattern has a place for the file's number."""
    number = await store.value("INSERT INTO warcs (run, path) VALUES ($1, '') RETURNING id", run)
    row = WarcRow(number, path_pattern.format(number), 0)
    await store.execute("UPDATE warcs SET path = $1 WHERE id = $2", row.path, number)
    return row


async def add(store: Store, captures: list[Capture], renewed: list[Capture], files: list[WarcFile]) -> None:
    """`renewed` are earlier captures, with the validators that a 304 has brought."""
    await store.execute(f"INSERT INTO captures ({columns(Capture)}) SELECT * FROM batch", batch=captures)
    validators = "etag = batch.etag, last_modified = batch.last_modified"
    await store.execute(f"UPDATE captures SET {validators} FROM batch WHERE captures.id = batch.id", batch=renewed)
    warcs = [WarcRow(file.number, "", file.length) for file in files]
    await store.execute("UPDATE warcs SET length = batch.length FROM batch WHERE warcs.id = batch.id", batch=warcs)


async def by_id(store: Store, capture_ids: Iterable[int]) -> dict[int, Capture]:
    sql = f"SELECT {columns(Capture)} FROM captures WHERE id {AMONG}"
    return {capture.id: capture for capture in await store.fetch(Capture, sql, batch=ids(capture_ids))}


async def recent(store: Store, limit: int) -> list[Capture]:
    """The newest whole bodies, the oldest first."""
    newest = "(SELECT * FROM captures ORDER BY id DESC LIMIT $1) AS newest"
    found = await store.fetch(Capture, f"SELECT {columns(Capture)} FROM {newest} WHERE good AND status = 200", limit)
    return sorted(found, key=lambda capture: capture.id)


class Archive:
    """The WARC files of a job."""

    def __init__(self, folder: Path, warcs: Iterable[WarcRow]) -> None:
        self.warcs = {row.id: row for row in warcs}
        self.paths = {number: folder / row.path for number, row in self.warcs.items()}

    def open(self, capture: Capture) -> Record:
        """A revisit comes with the payload that it refers to, and a 304, whose record has no head, with that too."""
        own = self._record(capture.id, capture.length)
        if capture.payload == capture.id:
            return own
        original = self._record(capture.payload, None)
        return Record(own.fields, own.head or original.head, own.headers or original.headers, original.payload)

    def response(self, capture: Capture, spool_folder: Path | str | None, limit: float = math.inf) -> Response:
        """A capture as it came, with its body up to about `limit`. Discard the body afterwards."""
        record, body = self.open(capture), Spool(spool_folder)
        while body.size <= limit and (chunk := next(record.payload, None)):
            body.write(chunk)
        head, address = (record.head, record.headers), record.fields.get("warc-ip-address")
        return Response(capture.url, capture.status, b"", *head, body.finish(), address, capture.at, 0, 0)

    def _record(self, capture_id: int, length: int | None) -> Record:
        number, offset = file_and_offset(capture_id)
        return read_record(self.paths[number], offset, length or self.warcs[number].length - offset)


async def archive_of(store: Store, folder: Path) -> Archive:
    return Archive(folder, await store.fetch(WarcRow, ALL_WARCS))
