"""Carry stored pages from the crawl's thread to a program that reads them."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from crawler.api.job import Job
from crawler.views.pages import Page

AHEAD = 64  # pages by which a crawl may get ahead of its reader


class PageFeed:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._arrived = asyncio.Event()
        self._stored: deque[tuple[int, int]] = deque()  # the capture's id, and the depth

    def add(self, pages: list[tuple[int, int]]) -> None:
        self._stored += pages
        with contextlib.suppress(RuntimeError):  # the reader's loop has closed
            self._loop.call_soon_threadsafe(self._arrived.set)

    def has_room(self, uncommitted: int) -> bool:
        return len(self._stored) + uncommitted < AHEAD

    async def read(
        self, job: Callable[[], Job], running: "asyncio.Future[Any]", made_room: Callable[[], None]
    ) -> AsyncIterator[Page]:
        running.add_done_callback(lambda _: self._arrived.set())
        while self._stored or not running.done():
            if not self._stored:
                await self._arrived.wait()
                self._arrived.clear()
                continue
            for page in await asyncio.to_thread(_open, job, list(self._stored)):
                if page:
                    yield page
                self._stored.popleft()
            made_room()


def _open(job: Callable[[], Job], stored: list[tuple[int, int]]) -> list[Page | None]:
    with job().snapshot() as snapshot:
        captures = [(snapshot.capture(capture_id), depth) for capture_id, depth in stored]
        return [
            Page(capture, snapshot.archive, depth) if capture and not snapshot.withholds(capture) else None
            for capture, depth in captures
        ]
