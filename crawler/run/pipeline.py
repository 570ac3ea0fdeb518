"""The one path for a response, fresh or stored: read it, admit its links, record it."""

import asyncio
import logging

from msgspec.structs import replace

from crawler.content import sitemaps
from crawler.content.traps import Echoes
from crawler.gate.hosts import Hosts
from crawler.gate.results import Fetched, Refused, Result, UrlResult, once_read
from crawler.model import Blob, Capture, Request, State
from crawler.run.admission import Admission
from crawler.run.digest import Digest, Order
from crawler.run.digester import Digester
from crawler.run.opening import OpenJob
from crawler.run.recorder import Recorder, Reread
from crawler.store import standing
from crawler.store.archive import archive_of

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, job: OpenJob, hosts: Hosts, admission: Admission, recorder: Recorder, digester: Digester):
        self._digester, self.echoes = digester, Echoes()
        self._job, self._hosts, self._admission, self._recorder = job, hosts, admission, recorder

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

    async def reread(self, found: list[tuple[Request, Capture]]) -> None:
        job, archive = self._job, await archive_of(self._job.store, self._job.folder.path)
        limit = max(job.settings.max_page_size, sitemaps.SIZE_LIMIT)  # no more of a body is ever read
        responses = await asyncio.to_thread(lambda: [archive.response(each, job.spool, limit) for _, each in found])
        for (request, capture), response in zip(found, responses, strict=True):
            result = Reread(request, standing.state_told_by(capture), "read again", response, capture=capture)
            self._digester.add(result, Order(response, request.role, is_stored=True))

    def advance(self, *, is_quiet: bool) -> None:
        """Pass on whatever has been read. `is_quiet` says that no request is in flight."""
        for result, digest in self._digester.collect(is_quiet=is_quiet):
            if isinstance(result, Reread):
                self._admit(result, digest, result.capture.digest)
            elif isinstance(result, Fetched):
                result = once_read(result, digest.contents)
                self._admit(result, digest, digest.digest)
            self._record(result, digest)

    def _admit(self, result: UrlResult, digest: Digest, payload: str) -> None:
        is_echo = result.state is State.FETCHED and self.echoes.add(result.request.url, payload)
        self._admission.follow(result.request, digest.contents, sets_cookie=result.sets_cookie, is_echo=is_echo)

    def _record(self, result: Result, digest: Digest | None) -> None:
        if response := result.response:  # the body is in its record now, and need not wait in memory for the commit
            response.body.discard()
            result = replace(result, response=replace(response, body=Blob(response.body.size)))
        if isinstance(result, UrlResult):
            log.debug("url %s: %s", result.request.url, result)
            if isinstance(result, Refused) and result.instead:
                self._admission.offer_instead(result.request, result.instead)
            self._recorder.is_awaited = self._recorder.is_awaited or self._hosts.is_starving(result.request.url)
        self._recorder.add(result, digest)
