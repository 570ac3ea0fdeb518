"""Carry stored pages from the crawl's thread to a program that reads them."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from crawler.model import Capture
from crawler.store.captures import Archive
from crawler.views.pages import Page

AHEAD = 256  # pages by which a crawl may get ahead of its reader


class PageFeed:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._arrived = asyncio.Event()
        self._stored = deque[Page]()

    def add(self, archive: Archive, pages: list[tuple[Capture, int]]) -> None:
        self._stored += [Page(capture, archive, depth) for capture, depth in pages]
        with contextlib.suppress(RuntimeError):  # the reader's loop has closed
            self._loop.call_soon_threadsafe(self._arrived.set)

    def has_room(self, uncommitted: int) -> bool:
        return len(self._stored) + uncommitted < AHEAD

    async def read(self, running: "asyncio.Future[Any]", made_room: Callable[[], None]) -> AsyncIterator[Page]:
        running.add_done_callback(lambda _: self._arrived.set())
        while self._stored or not running.done():
            await self._arrived.wait()
            self._arrived.clear()
            for _ in range(len(self._stored)):
                yield self._stored[0]
                self._stored.popleft()
            made_room()
