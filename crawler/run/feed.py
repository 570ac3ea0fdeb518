"""Carry committed pages from the run's thread to a program that reads them, less those withheld or in doubt."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from crawler.export.pages import Page
from crawler.model import Capture, Outcome, State
from crawler.run.opening import OpenJob
from crawler.store import bad_pass, standing
from crawler.store.archive import archive_of
from crawler.urls import origin_of

AHEAD = 256  # pages by which a crawl may get ahead of its reader


class PageFeed:
    def __init__(self) -> None:
        self.doubted: set[str] = set()  # origins
        self._loop, self._arrived = asyncio.get_running_loop(), asyncio.Event()
        self._stored = deque[tuple[Page, bool]]()  # each with whether it is new or changed
        self._next_search = 0.0

    async def add(self, job: OpenJob, pages: list[tuple[Capture, Outcome]]) -> None:
        has_changes = any(outcome.state is State.FETCHED for _, outcome in pages)
        if has_changes and job.run.pass_number > 1 and (began := time.monotonic()) >= self._next_search:
            self.doubted = await bad_pass.find_doubted(job.store)
            # The search reads the whole job, so on a large one it gets a tenth of the time.
            self._next_search = began + 10 * (time.monotonic() - began - 0.1)
        archive = await archive_of(job.store, job.folder.path)
        self._stored += [
            (Page(capture, archive, outcome.depth), outcome.state is State.FETCHED)
            for capture, outcome in pages
            if not standing.is_withheld(capture, job.settings)
        ]
        with contextlib.suppress(RuntimeError):  # the reader's loop has closed
            self._loop.call_soon_threadsafe(self._arrived.set)

    def has_room(self, uncommitted: int) -> bool:
        return len(self._stored) + uncommitted < AHEAD

    async def read(self, running: "asyncio.Future[Any]", made_room: Callable[[], None]) -> AsyncIterator[Page]:
        """Pages in doubt wait for the end of the run, when the rest of their site may have cleared them."""
        running.add_done_callback(lambda _: self._arrived.set())
        in_doubt: list[Page] = []
        while self._stored or not running.done():
            await self._arrived.wait()
            self._arrived.clear()
            for _ in range(len(self._stored)):
                page, is_changed = self._stored[0]
                if is_changed and self.doubted and origin_of(page.url) in self.doubted:
                    in_doubt.append(page)
                else:
                    yield page
                self._stored.popleft()
            made_room()
        for page in in_doubt:
            if origin_of(page.url) not in self.doubted:
                yield page
