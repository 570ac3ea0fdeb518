"""The WARC files as a WACZ holds them: the job's own bytes, less the exchanges of withdrawn URLs.

Invariant: no revisit refers to a record that is left out. The first that would is packed as a whole
response, the payload's *heir*, and the others refer to that.
"""

from collections.abc import Iterator
from pathlib import Path

from crawler.errors import JobError
from crawler.model import Blob, Capture
from crawler.scratch import Scratch
from crawler.store import queries
from crawler.store.captures import WarcRow
from crawler.store.catalog import Catalog
from crawler.store.folder import WITHHELD_FOLDER
from crawler.warc.blobs import chunks_of
from crawler.warc.files import FILE_SPAN, file_and_offset, place
from crawler.warc.read import file_chunks
from crawler.warc.scan import scan
from crawler.warc.write import response_record, revisit_record

# An edit puts `size` new bytes in the place of those from `start` to `stop`, and `shift` is its file's growth so far.
PACKING_TABLES = """
    CREATE TABLE withdrawn (url TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE heirs (payload INTEGER PRIMARY KEY, heir INTEGER);
    CREATE TABLE edits (start INTEGER PRIMARY KEY, stop INTEGER, shift INTEGER, size INTEGER, data BLOB, file TEXT)"""


class Packing:
    def __init__(self, job: Catalog, database: Scratch, spools: str) -> None:
        self._job, self._database, self._spools = job, database, spools
        self.warcs = list(_warcs(job))
        urls = zip(job.withdrawn_urls())
        self.withdrawn = database.executemany("INSERT OR IGNORE INTO withdrawn VALUES (?)", urls).rowcount
        for warc in self.warcs if self.withdrawn else ():
            database.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", self._edits(warc))

    def leaves_out(self, url: str) -> bool:
        return bool(self.withdrawn and self._value("SELECT 1 FROM withdrawn WHERE url = ?", url))

    def holder(self, capture: Capture) -> int:
        """The capture whose packed record has this one's payload."""
        heir = self.withdrawn and self._value("SELECT heir FROM heirs WHERE payload = ?", capture.payload)
        return heir or capture.payload

    def span(self, capture: Capture) -> tuple[int, int]:
        """The offset and length of a capture's record in its packed file."""
        length = self.withdrawn and self._value("SELECT size FROM edits WHERE start = ?", capture.id)
        return self._offset(capture.id), length or capture.length

    def size(self, warc: WarcRow) -> int:
        return self._offset(place(warc.id, warc.length))

    def chunks(self, warc: WarcRow) -> Iterator[bytes]:
        path, base, done = self._job.archive.paths[warc.id], place(warc.id, 0), 0
        sql = "SELECT start - ?1, stop - ?1, size, data, file FROM edits WHERE start BETWEEN ?1 AND ?2 ORDER BY start"
        for start, stop, *record in self._database.execute(sql, (base, base + warc.length)):
            yield from file_chunks(path, done, start - done)
            yield from chunks_of(Blob(*record))
            done = stop
        yield from file_chunks(path, done, warc.length - done)

    def _offset(self, old_place: int) -> int:
        offset = file_and_offset(old_place)[1]
        sql = "SELECT shift FROM edits WHERE start >= ? AND start < ? ORDER BY start DESC LIMIT 1"
        return offset + (self.withdrawn and self._value(sql, old_place - offset, old_place))

    def _edits(self, warc: WarcRow) -> Iterator[tuple[int, int, int, int, bytes, str | None]]:
        # All that lies between two captures is the later one's request, and perhaps its overlong head.
        base = place(warc.id, 0)
        stop, shift = base + _warcinfo_length(self._job.archive.paths[warc.id]), 0
        for capture in queries.captures_in_span(self._job.reader, base, base + warc.length):
            start, stop = stop, capture.id + capture.length
            if self.leaves_out(capture.url):
                record = Blob(0)
            elif (original := self._original(capture)) and self.leaves_out(original.url):
                start, record = capture.id, self._detached(capture, original)
            else:
                continue
            shift += record.size - (stop - start)
            yield start, stop, shift, record.size, record.data, record.file

    def _original(self, capture: Capture) -> Capture | None:
        return self._job.capture(capture.payload) if capture.payload != capture.id else None

    def _detached(self, revisit: Capture, original: Capture) -> Blob:
        """A revisit's record made anew, with its own id and date, so that it does without its original."""
        self._database.execute("INSERT OR IGNORE INTO heirs VALUES (?, ?)", (original.id, revisit.id))
        heir = self._job.capture(self.holder(revisit))
        if heir and heir.id != revisit.id:
            data = revisit_record(self._job.archive.response(revisit, None, limit=-1), revisit.record_id, heir)
            return Blob(len(data), data)
        response = self._job.archive.response(revisit, self._spools)
        record = response_record(response, revisit.record_id, revisit.digest, self._spools)
        response.body.discard()
        return record

    def _value(self, sql: str, *parameters: int | str) -> int:
        row = self._database.execute(sql, parameters).fetchone()
        return int(row[0]) if row else 0


def _warcs(job: Catalog) -> Iterator[WarcRow]:
    """The files to pack, each with the length that counts."""
    for warc in job.archive.warcs.values():
        length = warc.length if job.as_of is None else _length_as_of(job, warc)
        if length and (job.settings.include_withheld or not warc.path.startswith(WITHHELD_FOLDER)):
            yield WarcRow(warc.id, warc.path, length)


def _length_as_of(job: Catalog, warc: WarcRow) -> int:
    start = place(warc.id, 0)
    return next(queries.span_end_at_time(job.reader, start, start + FILE_SPAN, job.as_of)) - start


def _warcinfo_length(path: Path) -> int:
    try:
        return next(scan(path)).length
    except (ValueError, EOFError, StopIteration):
        raise JobError(f"{path} is damaged at its start. Restore it from a backup.") from None
