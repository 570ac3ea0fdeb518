"""Carry unfinished downloads from one request to the next, and through a job's folder from one run to the next."""

import asyncio
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from crawler.fetch.transfer import SMALL, Meter, Partial, Transfer
from crawler.gate.results import UrlResult
from crawler.model import Blob, Request, Response, State
from crawler.settings import Settings
from crawler.store.partials import PartialFolder, PartialNote, key_of
from crawler.tasks import Tasks

SAVE_EVERY = 1.0  # seconds on the real clock
_NOTHING = Partial()


class Downloads:
    """Keeps them in memory, for a caller that has no job."""

    def __init__(self, settings: Settings, spool: Path | None = None) -> None:
        self.meter = Meter()
        self._settings, self._spool = settings, spool
        self._waiting: dict[int, Partial] = {}  # by the id of the request

    def plain(self, url: str, limit: int | None = None) -> Transfer:
        """For a request of the gate's own, which is never resumed."""
        return Transfer(url, self._settings, self.meter, self._spool, _NOTHING, limit or self._settings.max_page_size)

    def begin(self, request: Request) -> Transfer:
        return Transfer(request.url, self._settings, self.meter, self._spool, self._partial_of(request), None)

    def end(self, request: Request, transfer: Transfer, response: Response | None) -> Response | None:
        """Returns the response, with a body that is the caller's to discard."""
        if not _is_final(response) and (partial := transfer.so_far()) != _NOTHING:
            self._waiting[request.id] = partial
        return response

    def forget(self, request: Request) -> None:
        self._waiting.pop(request.id, None)

    def check(self) -> None:
        """Raises what has gone wrong in the background."""

    async def close(self) -> None:
        pass

    def _partial_of(self, request: Request) -> Partial:
        return self._waiting.pop(request.id, _NOTHING)


class SavedDownloads(Downloads):
    """Saves them too, each second and at each break, until their URL's outcome is committed.

    Most bodies are whole before the first second is over, and never touch the folder.
    """

    def __init__(self, settings: Settings, spool: Path, folder: Path, wake_up: asyncio.Event) -> None:
        super().__init__(settings, spool)
        self._folder, self._spool_folder = PartialFolder(folder), spool
        self._active: dict[Transfer, float] = {}  # since when
        self._files: dict[str, str | None] = {}  # where the bytes are, for each note that this run has read or written
        self._keys: set[str] = set()  # of all that are in the folder
        self._listed_at = -math.inf
        self._saving, self._writer = Tasks(wake_up), ThreadPoolExecutor(1)  # one thread keeps the writes in order
        self._writes, self._is_closed = deque[Future[None]](), False

    def begin(self, request: Request) -> Transfer:
        if not self._saving.running:
            self._saving.start(self._save_regularly())
        self._active[transfer := super().begin(request)] = time.monotonic()
        return transfer

    def end(self, request: Request, transfer: Transfer, response: Response | None) -> Response | None:
        del self._active[transfer]
        if request.url in self._files or (not _is_final(response) and transfer.is_worth_keeping):
            self._save(transfer, is_active=False)
        body = transfer.spool.finish()
        if response and response.body.file and body.file and body.file == self._files.get(request.url):
            response = self._with_own_body(response, transfer, body.file)
        return super().end(request, transfer, response)

    def committed(self, results: Iterable[UrlResult]) -> None:
        """Until now a kill would have lost these answers, but not their bytes."""
        for result in results:
            url = result.request.url
            if self._has_files(url) and (result.state is not State.QUEUED or _is_final(result.response)):
                self.forget(result.request)
                self._files.pop(url, None)
                self._write(self._folder.remove, url)

    def check(self) -> None:
        self._saving.check()
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()

    async def close(self) -> None:
        await self._saving.cancel()
        await asyncio.to_thread(self._writer.shutdown)
        self._is_closed = True

    def _partial_of(self, request: Request) -> Partial:
        if request.id in self._waiting:
            return super()._partial_of(request)
        if not (self._has_files(request.url) and (note := self._folder.note(request.url))):
            return _NOTHING
        file = self._files[request.url] = note.file and str(self._folder.path / note.file)
        body = Blob(note.size, file=file) if file else Blob(0)
        return Partial(body, note.total, note.head, note.validator, note.restarts)

    def _has_files(self, url: str) -> bool:
        if (now := time.monotonic()) - self._listed_at > SAVE_EVERY:  # other workers add to the folder
            if self._listed_at == -math.inf:
                self._folder.remove_stale()
            self._keys, self._listed_at = self._folder.keys(), now
        return url in self._files or (bool(self._keys) and key_of(url) in self._keys)

    async def _save_regularly(self) -> None:
        while True:
            await asyncio.sleep(SAVE_EVERY)
            if self._writes and not self._writes[-1].done():  # the disk is behind
                continue
            for transfer, since in self._active.items():
                if time.monotonic() - since > SAVE_EVERY / 2 and max(transfer.spool.size, transfer.total or 0) >= SMALL:
                    self._save(transfer, is_active=True)

    def _save(self, transfer: Transfer, *, is_active: bool) -> None:
        url, spool, old_file = transfer.url, transfer.spool, self._files.get(transfer.url)
        if transfer.is_worth_keeping and not (old_file and spool.so_far().file == old_file):
            spool.move_to(self._folder.new_file(url))
        partial = transfer.so_far()
        file = self._files[url] = partial.body.file
        size, total = (partial.body.size, partial.total) if file else (spool.size, transfer.total)
        active_at, name = time.time() if is_active else None, file and Path(file).name
        note = PartialNote(url, size, total, active_at, partial.restarts, name, partial.head, partial.validator)
        self._write(self._folder.save, note)
        if old_file and old_file != file:
            self._write(Blob.discard, Blob(0, file=old_file))

    def _with_own_body(self, response: Response, transfer: Transfer, file: str) -> Response:
        """A second name for the same bytes, since the first must last until the commit."""
        own = self._spool_folder / Path(file).name
        try:
            try:
                os.link(file, own)
            except OSError:  # not every disk has links
                os.replace(file, own)
        except FileNotFoundError:  # somebody has emptied the folder
            transfer.start_over()
            return replace(response, body=Blob(0), truncated="unspecified")
        return replace(response, body=replace(response.body, file=str(own)))

    def _write(self, work: Callable[..., None], argument: object) -> None:
        if self._is_closed:  # a run's last commits come after its last request
            work(argument)
        else:
            self._writes.append(self._writer.submit(work, argument))


def _is_final(response: Response | None) -> bool:
    """Whether it has all of the file that we will take."""
    return response is not None and response.status == 200 and response.truncated in (None, "length")
