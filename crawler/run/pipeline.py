"""The one path for a response, fresh or stored: read it, admit its links, record it."""

import asyncio
import logging

from msgspec.structs import replace

from crawler.content import sitemaps
from crawler.content.reading import Recipe
from crawler.content.traps import Echoes
from crawler.gate.hosts import Hosts
from crawler.gate.results import Fetched, Refused, Result, UrlResult, once_read
from crawler.model import Capture, Outcome, Request, State
from crawler.run.admission import Admission
from crawler.run.digest import Digest, Order
from crawler.run.digester import Digester
from crawler.run.opening import OpenJob
from crawler.run.recorder import Recorder
from crawler.store.captures import Archive
from crawler.store.standing import state_told_by, with_directives
from crawler.tasks import Tasks

log = logging.getLogger(__name__)


class Stored(Fetched, frozen=True):
    """A capture that is read again, since its URL has a better route or the scope has changed."""

    digest: str = ""


class Pipeline:
    def __init__(
        self, job: OpenJob, hosts: Hosts, admission: Admission, recorder: Recorder, wake_up: asyncio.Event
    ) -> None:
        self.echoes = Echoes()
        self._job, self._hosts, self._admission, self._recorder = job, hosts, admission, recorder
        self._digester = Digester[Result](Recipe.of(job.settings), str(job.spool), job.settings.spare_cores, wake_up)
        self._loading = Tasks(wake_up)
        self._rereads: list[Outcome] = []  # under way, or done and waiting for `take_rereads`
        self._unread = 0  # of those

    @property
    def size(self) -> int:
        return self._digester.size + len(self._loading.running)

    @property
    def is_swamped(self) -> bool:
        return self._digester.is_swamped

    @property
    def is_rereading(self) -> bool:
        return self._unread > 0

    @property
    def has_rereads(self) -> bool:
        return bool(self._rereads)

    def add(self, result: Result) -> None:
        response, run = result.response, self._job.run
        if response is None:
            return self._record(result, None)
        run.responses += 1
        run.bytes += response.body.size
        if isinstance(result, UrlResult) and result.state not in (State.QUEUED, State.REDIRECTED):
            run.pages += result.request.is_page
        if isinstance(result, Fetched):
            return self._digester.add(result, Order(response, result.request.role, result.state is State.UNCHANGED))
        return self._digester.add(result, Order(response, role=0))

    def reread(self, found: list[tuple[Request, Capture | None]], archive: Archive) -> None:
        """One batch at a time. Commit its links together with what `take_rereads` gives."""
        for request, capture in found:
            marks = with_directives(capture, None, self._job.settings.purpose).marks if capture else None
            outcome = Outcome(
                request.id, State.FETCHED, None, 0, request.role, request.depth, None, request.capture, marks
            )
            self._rereads.append(outcome)
        self._unread = len(stored := [(request, capture) for request, capture in found if capture])
        self._loading.start(self._load(stored, archive))

    def take_rereads(self) -> list[Outcome]:
        if self._unread:
            return []
        rereads, self._rereads = self._rereads, []
        return rereads

    def advance(self, *, is_quiet: bool) -> None:
        """Pass on whatever has been read. `is_quiet` says that no request is in flight."""
        self._loading.check()
        for result, digest in self._digester.collect(is_quiet=is_quiet):
            assert result.response is not None
            result.response.body.discard()
            if isinstance(result, Fetched):
                result = self._admit(result, digest)
            self._record(result, digest)

    async def close(self) -> None:
        """What has not been recorded is dropped, and its URLs stay queued."""
        await self._loading.cancel()
        await self._digester.close()

    async def _load(self, stored: list[tuple[Request, Capture]], archive: Archive) -> None:
        limit = max(self._job.settings.max_page_size, sitemaps.SIZE_LIMIT)  # no more of a body is ever read
        responses = await asyncio.to_thread(
            lambda: [archive.response(each, self._job.spool, limit) for _, each in stored]
        )
        for (request, capture), response in zip(stored, responses, strict=True):
            log.debug("url %s: its capture is read again", request.url)
            result = Stored(request, state_told_by(capture), response=response, digest=capture.digest)
            self._digester.add(result, Order(response, request.role, is_stored=True))

    def _admit(self, fetched: Fetched, digest: Digest) -> UrlResult:
        is_stored = isinstance(fetched, Stored)
        result = fetched if is_stored else once_read(fetched, digest.contents)
        request, payload = result.request, fetched.digest if isinstance(fetched, Stored) else digest.digest
        if result is not fetched:
            log.debug("url %s: %s once read (%s)", request.url, result.state, result.reason)
        is_echo = result.state is State.FETCHED and self.echoes.add(request.url, payload)
        sets_cookie = bool(result.response and "set-cookie" in result.response.headers)
        self._admission.follow(request, digest.contents, sets_cookie=sets_cookie, is_echo=is_echo)
        return result

    def _record(self, result: Result, digest: Digest | None) -> None:
        if isinstance(result, Stored):  # it has its record
            self._unread -= 1
            return
        if isinstance(result, Refused) and result.instead:
            self._admission.offer_instead(result.request, result.instead)
        if response := result.response:  # the body is in its record now, and need not wait in memory for the commit
            result = replace(result, response=replace(response, body=replace(response.body, data=b"", file=None)))
        is_awaited = isinstance(result, UrlResult) and self._hosts.is_starving(result.request.url)
        self._recorder.add(result, digest, is_awaited=is_awaited)
