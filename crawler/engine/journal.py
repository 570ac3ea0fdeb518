"""Write visits to the WARC files, and hand them on for committing once their bytes are synced.

Invariant: batches are committed in the order in which they were written, one being written at a time.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from crawler.clock import Clock
from crawler.engine.digest import Digest
from crawler.lru import Lru
from crawler.model import Blob, Capture, Mark, Original, Outcome, Response, Role, State, Visit
from crawler.schedule.host import Host
from crawler.settings import Settings
from crawler.store import captures as capture_table
from crawler.store.captures import WarcRow
from crawler.store.job import WARC_FOLDER, WITHHELD_FOLDER, JobFolder
from crawler.store.passes import Run
from crawler.store.protocol import Store
from crawler.version import VERSION
from crawler.warc.files import WarcFile
from crawler.warc.records import revisit_record, warcinfo_record

REMEMBERED_PAYLOADS = 10_000
_GOOD = (State.FETCHED, State.REDIRECTED)


class Entry(NamedTuple):
    host: Host
    visit: Visit
    digest: Digest | None = None


@dataclass
class Batch:
    since: float  # when its oldest entry came, on the real monotonic clock
    entries: list[Entry] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    captures: list[Capture] = field(default_factory=list)
    files: dict[int, WarcFile] = field(default_factory=dict)

    def cookie_returns(self) -> list[str]:
        """The targets of redirects on routes that have set a cookie."""
        return [
            digest.contents.location
            for _, visit, digest in self.entries
            if visit.task and visit.response and digest and digest.contents.location
            if visit.task.role & Role.COOKIE or visit.response.sets_cookie
        ]

    def lengths(self) -> list[WarcRow]:
        return [WarcRow(number, "", file.length) for number, file in self.files.items()]


class Journal:
    def __init__(self, job: JobFolder, settings: Settings, run: Run, clock: Clock) -> None:
        self.originals: Lru[str, Original] = Lru(REMEMBERED_PAYLOADS)
        self._job, self._settings, self._run, self._clock = job, settings, run, clock
        self._files: dict[bool, WarcFile] = {}  # by whether it is for withheld pages
        self._open: Batch | None = None
        self._sealed = deque[Batch]()  # two, while one commits and the next is laid out
        self._writing: asyncio.Task[None] | None = None

    @property
    def is_empty(self) -> bool:
        return not (self._open or self._sealed)

    @property
    def size(self) -> int:
        return sum(len(batch.entries) for batch in (*self._sealed, self._open) if batch)

    @property
    def lag(self) -> float:
        """How long the oldest uncommitted entry has waited."""
        oldest = self._sealed[0] if self._sealed else self._open
        return time.monotonic() - oldest.since if oldest else 0.0

    def add(self, entry: Entry) -> None:
        self._open = self._open or Batch(time.monotonic())
        self._open.entries.append(entry)

    def synced(self) -> Batch | None:
        """The batch that is ready to commit. Say `committed` when it is."""
        if self._writing and self._writing.done():
            self._writing.result()
            return self._sealed[0]
        return None

    async def seal(self, store: Store) -> Batch | None:
        """Lay out the waiting entries. Pass the result to `write` once the transaction has committed."""
        batch, self._open = self._open, None
        if batch:
            self._sealed.append(batch)
            tasks = [entry.visit.task for entry in batch.entries if entry.digest]
            before = await capture_table.originals_of(store, [t.capture for t in tasks if t and t.capture])
            for entry in batch.entries:
                await self._lay_out(store, batch, entry, before)
        return batch

    @property
    def can_seal(self) -> bool:
        return self._open is not None and (self._writing is None or self._writing.done())

    def committed(self) -> None:
        self._sealed.popleft()
        self._writing = None

    def write(self, batch: Batch, done: Callable[[], None]) -> None:
        def flush() -> None:
            for file in batch.files.values():
                file.flush()

        self._writing = asyncio.create_task(asyncio.to_thread(flush))
        self._writing.add_done_callback(lambda _: done())

    async def wait(self) -> None:
        if self._writing:
            await asyncio.wait([self._writing])

    async def _lay_out(self, store: Store, batch: Batch, entry: Entry, before: dict[int, Original]) -> None:
        _, visit, digest = entry
        task, response, state = visit.task, visit.response, visit.state
        capture = None
        if response and digest:
            earlier = before.get(task.capture or 0) if task else None
            original = self._original_for(visit, response, digest, earlier)
            withheld = original.withheld if original else bool(digest.contents.marks & Mark.WITHHELD)
            file = await self._file(store, withheld)
            batch.files[file.number] = file
            capture = self._append(file, visit, response, digest, original)
            batch.captures.append(capture)
            if capture.good and capture.status == 200 and original is None:
                own = Original(capture.id, capture.url, capture.at, capture.record_id, capture.digest, withheld)
                self.originals.put(capture.digest, own)
            if state is State.FETCHED and earlier and earlier.digest == capture.digest:
                state = State.UNCHANGED
        if task:
            good = capture if capture and capture.good else None
            batch.outcomes.append(
                Outcome(
                    *(task.id, state, visit.reason, visit.tries, task.role, task.depth),
                    latest=capture.id if capture else None,
                    capture=good.id if good else None,
                    marks=good.marks if good else None,
                )
            )

    def _original_for(
        self, visit: Visit, response: Response, digest: Digest, earlier: Original | None
    ) -> Original | None:
        """The record that already holds this payload, if a revisit record will do."""
        if visit.state is State.UNCHANGED:
            assert earlier, "only a capture gives a request its conditions"
            return earlier
        if visit.state is not State.FETCHED or response.status != 200 or not response.body.size:
            return None
        original = earlier if earlier and earlier.digest == digest.digest else self.originals.get(digest.digest)
        withheld = bool(digest.contents.marks & Mark.WITHHELD)
        return original if original and original.withheld == withheld else None

    def _append(
        self, file: WarcFile, visit: Visit, response: Response, digest: Digest, original: Original | None
    ) -> Capture:
        contents, record = digest.contents, digest.response_record
        if original:
            record.discard()
            revisit = revisit_record(response, digest.record_id, original)
            record = Blob(len(revisit), revisit)
        file.add(Blob(len(digest.request_record), digest.request_record))
        place = file.add(record)
        has_body = visit.state is State.FETCHED
        return Capture(
            id=place,
            length=record.size,
            payload=original.id if original else place,
            url_id=visit.task.id if visit.task else None,
            url=response.url,
            pass_number=self._run.pass_number,
            at=round(response.sent_at, 5),
            status=response.status,
            good=visit.state in _GOOD,
            media_type=contents.media_type,
            size=response.body.size,
            digest=original.digest if original else digest.digest,
            record_id=digest.record_id,
            etag=_validator(response, "etag") if has_body else None,
            last_modified=_validator(response, "last-modified") if has_body else None,
            location=contents.location,
            title=contents.title,
            marks=contents.marks | (Mark.WITHHELD if original and original.withheld else 0),
            signals="\n".join([*visit.signals, *contents.signals])[:4000].replace("\0", "") or None,
        )

    async def _file(self, store: Store, withheld: bool) -> WarcFile:
        file = self._files.get(withheld)
        if file is None or file.length >= self._settings.warc_size:
            now = self._clock.now().utc
            stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(now))
            folder = WITHHELD_FOLDER if withheld else WARC_FOLDER
            row = await capture_table.add_warc(store, self._run.id, f"{folder}/{{:05}}-{stamp}.warc.gz")
            file = self._files[withheld] = WarcFile(row.id, self._job.path / row.path)
            info = warcinfo_record(file.path.name, _warcinfo(self._settings), now)
            file.add(Blob(len(info), info))
        return file


def _validator(response: Response, name: str) -> str | None:
    value = response.header(name)
    return value if value and len(value) < 500 and value.isprintable() else None


def _warcinfo(settings: Settings) -> dict[str, str]:
    fields = {
        "software": f"polite-crawler/{VERSION}",
        "format": "WARC File Format 1.1",
        "isPartOf": settings.title,
        "title": settings.title,
        "operator": settings.operator,
        "robots": "obey",
        "http-header-user-agent": settings.agent_header,
        "crawler-delay": f"{settings.delay:g}",
        "crawler-per-host": str(settings.per_host),
        "crawler-purpose": settings.purpose,
    }
    return {name: value for name, value in fields.items() if value}
