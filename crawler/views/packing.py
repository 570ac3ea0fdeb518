"""The WARC files as a WACZ holds them: the job's own bytes, less the exchanges of withdrawn URLs.

Invariant: no revisit refers to a record that is left out. The first that would is packed as a whole
response, the payload's *heir*, and the others refer to that.
"""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from crawler.errors import JobError
from crawler.model import Blob, Capture, Original, Response
from crawler.store.captures import WarcRow
from crawler.store.job import WITHHELD_FOLDER
from crawler.store.protocol import columns
from crawler.views.scratch import Scratch, scratch
from crawler.views.snapshot import Snapshot
from crawler.views.withdrawn import withdrawn_urls
from crawler.warc.blobs import CHUNK, Spool, chunks_of
from crawler.warc.encoding import GZIP_BITS, first_member, read_up_to
from crawler.warc.places import FILE_SPAN, file_and_offset, place
from crawler.warc.read import file_chunks, read_record
from crawler.warc.records import response_record, revisit_record

# An edit puts `size` new bytes in the place of those from `start` to `stop`, and `shift` is its file's growth so far.
_TABLES = """
    CREATE TABLE withdrawn (url TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE heirs (payload INTEGER PRIMARY KEY, heir INTEGER);
    CREATE TABLE edits (start INTEGER PRIMARY KEY, stop INTEGER, shift INTEGER, size INTEGER, data BLOB, file TEXT)"""
_CAPTURES = f"SELECT {columns(Capture)} FROM captures WHERE id >= $1 AND id < $2 ORDER BY id"
_BLANK_LINE = b"\r\n\r\n"


class Packing:
    def __init__(self, job: Snapshot, database: Scratch, spools: str) -> None:
        self._job, self._database, self._spools = job, database, spools
        self.warcs = list(_warcs(job))
        urls = zip(withdrawn_urls(job))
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
        path, base, done = self._path(warc.id), place(warc.id, 0), 0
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
        stop, shift = base + _warcinfo_length(self._path(warc.id), warc.length), 0
        for capture in self._job.reader.rows(Capture, _CAPTURES, base, base + warc.length):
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
        heir, (head, address) = self._job.capture(self.holder(revisit)), self._head_and_address(revisit)
        response = Response(revisit.url, revisit.status, b"", head, {}, Blob(0), address, revisit.at, 0, 0)
        if heir and heir.id != revisit.id:
            target = Original(heir.id, heir.url, heir.at, heir.record_id, heir.digest, withheld=False)
            data = revisit_record(response, revisit.record_id, target)
            return Blob(len(data), data)
        body = Spool(self._spools)
        for chunk in self._job.archive.open(revisit).payload:
            body.write(chunk)
        response = replace(response, body=body.finish(), response_head=head or self._head_and_address(original)[0])
        record = response_record(response, revisit.record_id, revisit.digest, self._spools)
        response.body.discard()
        return record

    def _head_and_address(self, capture: Capture) -> tuple[bytes, str | None]:
        """The HTTP head is as stored, and empty for a 304."""
        number, offset = file_and_offset(capture.id)
        where = self._path(number), offset, capture.length
        record = read_record(*where)
        head = read_up_to(first_member(file_chunks(*where)), CHUNK).split(_BLANK_LINE, 2)[1]
        return head and head + _BLANK_LINE, record.fields.get("warc-ip-address")

    def _path(self, number: int) -> Path:
        return self._job.folder.path / self._job.archive.warcs[number].path

    def _value(self, sql: str, *parameters: int | str) -> int:
        row = self._database.execute(sql, parameters).fetchone()
        return int(row[0]) if row else 0


@contextmanager
def packing_of(job: Snapshot) -> Iterator[Packing]:
    with scratch(_TABLES) as database, tempfile.TemporaryDirectory() as spools:
        yield Packing(job, database, spools)


def _warcs(job: Snapshot) -> Iterator[WarcRow]:
    """The files to pack, each with the length that counts."""
    for warc in job.archive.warcs.values():
        length = warc.length if job.as_of is None else _length_as_of(job, warc)
        if length and (job.settings.include_withheld or not warc.path.startswith(WITHHELD_FOLDER)):
            yield WarcRow(warc.id, warc.path, length)


def _length_as_of(job: Snapshot, warc: WarcRow) -> int:
    sql, start = "SELECT max(id + length) FROM captures WHERE id >= $1 AND id < $2 AND at <= $3", place(warc.id, 0)
    return int(job.reader.value(sql, start, start + FILE_SPAN, job.as_of) or start) - start


def _warcinfo_length(path: Path, file_length: int) -> int:
    start, unpacker = next(file_chunks(path, 0, file_length)), zlib.decompressobj(GZIP_BITS)
    with suppress(zlib.error):
        unpacker.decompress(start)
    if not unpacker.eof:
        raise JobError(f"{path} is damaged at its start. Restore it from a backup.")
    return len(start) - len(unpacker.unused_data)
