"""Write results to the WARC files, and work out the rows that are committed once those bytes are synced.

Invariant: batches are committed in the order in which they were written, one being written at a time.
"""

import asyncio
import time
from collections import deque

from msgspec import Struct
from msgspec.structs import replace

from crawler.clock import Clock
from crawler.content.reading import Contents
from crawler.gate.results import Fetched, Result, RobotsRead, UrlResult
from crawler.lru import Lru
from crawler.model import Blob, Capture, Mark, Outcome, Response, Role, State
from crawler.run.digest import Digest
from crawler.run.opening import OpenJob
from crawler.settings import Settings
from crawler.store import captures
from crawler.store.folder import WARC_FOLDER, WITHHELD_FOLDER
from crawler.store.standing import gone_after, with_directives
from crawler.version import VERSION
from crawler.warc.files import WarcFile, flush
from crawler.warc.write import revisit_record, warcinfo_record

REMEMBERED_PAYLOADS = 10_000
_NO_DETAILS = dict.fromkeys(["media_type", "etag", "last_modified", "title", "signals"], "")  # they only take memory


class Reread(UrlResult, frozen=True, kw_only=True):
    """A capture that is read again, since its URL has a better route or the scope has changed."""

    capture: Capture


class Batch(Struct):
    since: float  # when its oldest result came, on the real monotonic clock
    is_urgent: bool = False  # a host or the next rereads wait for its commit
    results: list[tuple[Result, Digest | None]] = []
    of_urls: list[UrlResult] = []  # the same by kind, once it is sealed
    robots: list[RobotsRead] = []
    rereads: list[Outcome] = []
    outcomes: list[Outcome] = []
    captures: list[Capture] = []
    renewed: list[Capture] = []  # with new validators
    pages: list[tuple[Capture, Outcome]] = []  # good ones, with their directives
    cookie_targets: list[str] = []  # of redirects on routes that have set a cookie
    files: list[WarcFile] = []


class Recorder:
    def __init__(self, job: OpenJob, clock: Clock) -> None:
        self.is_awaited = False  # some host can do nothing until the next commit, which resets this
        self._job, self._clock = job, clock
        self._originals: Lru[str, Capture] = Lru(REMEMBERED_PAYLOADS)  # by the digest of their payload
        self._files: dict[bool, WarcFile] = {}  # by whether it is for withheld pages
        self.open: Batch | None = None
        self._sealed = deque[Batch]()  # two, while one commits and the next is laid out
        self._writing: asyncio.Task[None] | None = None

    @property
    def size(self) -> int:
        return sum(len(batch.results) for batch in (*self._sealed, self.open) if batch)

    @property
    def lag(self) -> float:
        """How long the oldest uncommitted result has waited."""
        oldest = self._sealed[0] if self._sealed else self.open
        return time.monotonic() - oldest.since if oldest else 0.0

    @property
    def synced(self) -> Batch | None:
        """The batch that is ready to commit. Say `committed` when it is."""
        return self._sealed[0] if self._writing and self._writing.done() else None

    @property
    def has_work(self) -> bool:
        """Whether there is a batch to commit, or one that can be sealed."""
        return self._writing.done() if self._writing else self.open is not None

    async def remember(self, recent: list[Capture]) -> None:
        """Let revisit records refer to the payloads of these earlier captures."""
        known = await self._with_originals({capture.id: capture for capture in recent})
        for capture in recent:
            self._originals.put(capture.digest, known[capture.payload])

    def add(self, result: Result, digest: Digest | None) -> None:
        self.open = self.open or Batch(time.monotonic())
        self.open.results.append((result, digest))
        if isinstance(result, RobotsRead | Reread):
            self.open.is_urgent = self.is_awaited = True

    async def seal(self) -> Batch:
        """Lay out the open batch. Pass it to `write` once the transaction has committed."""
        batch, self.open = self.open, None
        assert batch is not None
        self._sealed.append(batch)
        ids = [each.request.capture for each, _ in batch.results if isinstance(each, Fetched) and each.request.capture]
        before = await self._with_originals(await captures.by_id(self._job.store, ids))
        for result, digest in batch.results:
            if isinstance(result, Reread):  # it has its record, but a new purpose may withhold it
                marks = with_directives(result.capture, None, self._job.settings.purpose).marks
                batch.rereads.append(_outcome(result, result.state, capture=result.capture.id, marks=marks))
                continue
            earlier, answer = before.get(result.request.capture or 0) if isinstance(result, Fetched) else None, None
            if digest:
                original = self._original_for(result, digest, earlier and before[earlier.payload])
                file = await self._file(batch, _is_withheld(original or digest.contents))
                batch.captures.append(answer := self._append(file, result, digest, original))
            if isinstance(result, UrlResult):
                self._conclude(batch, result, answer, earlier)
            elif isinstance(result, RobotsRead):
                batch.robots.append(result)
        return batch

    def write(self, batch: Batch) -> asyncio.Task[None]:
        self._writing = asyncio.create_task(asyncio.to_thread(flush, batch.files))
        return self._writing

    async def wait(self) -> None:
        """Raises what went wrong in writing."""
        if self._writing:
            await asyncio.shield(self._writing)

    def committed(self) -> None:
        self._sealed.popleft()
        self._writing = None

    async def _with_originals(self, known: dict[int, Capture]) -> dict[int, Capture]:
        return known | await captures.by_id(self._job.store, {each.payload for each in known.values()} - known.keys())

    def _original_for(self, result: Result, digest: Digest, last: Capture | None) -> Capture | None:
        """The capture that already holds this payload, if a revisit record will do. `last` holds the URL's last one."""
        if not (isinstance(result, Fetched) and result.response):
            return None
        if result.state is State.UNCHANGED:
            assert last, "only a capture gives a request its conditions"
            return last
        if result.state is not State.FETCHED or result.response.status != 200 or not result.response.body.size:
            return None
        original = last if last and last.digest == digest.digest else self._originals.get(digest.digest)
        return original if original and _is_withheld(original) == _is_withheld(digest.contents) else None

    def _append(self, file: WarcFile, result: Result, digest: Digest, original: Capture | None) -> Capture:
        contents, record, response = digest.contents, digest.response_record, result.response
        assert response is not None
        if original:
            record.discard()
            revisit = revisit_record(response, digest.record_id, original)
            record = Blob(len(revisit), revisit)
        file.add(Blob(len(digest.request_record), digest.request_record))
        place = file.add(record)
        of_url = result if isinstance(result, UrlResult) else None
        state, signals = (of_url.state, of_url.signals) if of_url else (None, ())
        has_validators = state in (State.FETCHED, State.UNCHANGED)
        capture = Capture(
            id=place,
            length=record.size,
            payload=original.id if original else place,
            url_id=of_url.request.id if of_url else None,
            url=response.url,
            pass_number=self._job.run.pass_number,
            at=round(response.sent_at, 5),
            status=response.status,
            good=state in (State.FETCHED, State.REDIRECTED),
            media_type=contents.media_type,
            size=response.body.size,
            digest=original.digest if original else digest.digest,
            record_id=digest.record_id,
            etag=_validator(response, "etag") if has_validators else None,
            last_modified=_validator(response, "last-modified") if has_validators else None,
            location=contents.location,
            title=contents.title,
            marks=contents.marks | (original.marks & Mark.WITHHELD if original else 0),
            signals="\n".join([*signals, *contents.signals])[:4000].replace("\0", "") or None,
        )
        if capture.good and capture.status == 200 and original is None:
            self._originals.put(capture.digest, replace(capture, **_NO_DETAILS))
        return capture

    def _conclude(self, batch: Batch, result: UrlResult, answer: Capture | None, earlier: Capture | None) -> None:
        request, state, purpose, current = result.request, result.state, self._job.settings.purpose, None
        if answer and answer.good:
            current = with_directives(answer, None, purpose)
            if state is State.FETCHED and earlier and earlier.digest == answer.digest:
                state = State.UNCHANGED
        elif answer and earlier and answer.is_renewal:
            current = with_directives(earlier, answer, purpose)
            etag, last_modified = answer.etag or earlier.etag, answer.last_modified or earlier.last_modified
            if (etag, last_modified) != (earlier.etag, earlier.last_modified):
                batch.renewed.append(replace(earlier, etag=etag, last_modified=last_modified))
        outcome = _outcome(result, state, gone=request.gone)
        if answer:
            gone = gone_after(answer, request.gone, was_captured=request.capture is not None)
            good, marks = answer.id if answer.good else None, current.marks if current else None
            outcome = replace(outcome, latest=answer.id, capture=good, marks=marks, gone=gone)
        batch.of_urls.append(result)
        batch.outcomes.append(outcome)
        if current and current.location and (request.role & Role.COOKIE or result.sets_cookie):
            batch.cookie_targets.append(current.location)
        elif current and not current.location and request.role & Role.PAGE:
            batch.pages.append((current, outcome))

    async def _file(self, batch: Batch, withheld: bool) -> WarcFile:
        file, job = self._files.get(withheld), self._job
        if file is None or file.length >= job.settings.warc_size:
            now = self._clock.now().utc
            stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(now))
            folder = WITHHELD_FOLDER if withheld else WARC_FOLDER
            row = await captures.add_warc(job.store, job.run.id, f"{folder}/{{:05}}-{stamp}.warc.gz")
            file = self._files[withheld] = WarcFile(row.id, job.folder.path / row.path)
            info = warcinfo_record(file.path.name, _warcinfo(job.settings), now)
            file.add(Blob(len(info), info))
        if file not in batch.files:
            batch.files.append(file)
        return file


def _outcome(result: UrlResult, state: State, **changes: int | None) -> Outcome:
    request = result.request
    return Outcome(request.id, state, result.reason, request.tries, request.role, request.depth, **changes)


def _is_withheld(answer: Capture | Contents) -> bool:
    return bool(answer.marks & Mark.WITHHELD)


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
