"""Decide where a response is digested: here, under load in a child process, or apart if it is heavy."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable
from functools import partial
from typing import Generic, TypeVar

from msgspec.structs import replace

from crawler.content.reading import HEAVY, Recipe, TooHeavyError
from crawler.errors import JobError
from crawler.pool import Child, Pool
from crawler.run.digest import Digest, DigestWork, Order
from crawler.tasks import Tasks

BACKLOG = 48  # orders that one child is given at a time
LONG_LINE = 64  # orders that may wait for a child before this process does its share
IN_A_ROW = 12  # orders in one message or one round here, since switching between kinds of work cools the CPU's caches
LOAD = 0.015  # seconds of digesting within half a second that make children worth their start-up
HEAVY_TIMEOUT = 300

Tag = TypeVar("Tag")  # what the caller knows an order by
log = logging.getLogger(__name__)


class Digester(Generic[Tag]):
    def __init__(self, recipe: Recipe, spool: str, processes: int, wake_up: asyncio.Event) -> None:
        self.size = 0  # orders that have not been collected
        self._work, self._wanted, self._wake_up = DigestWork(recipe, spool), processes, wake_up
        self._pool = Pool[Order, Digest | str](partial(DigestWork, recipe, spool), Order, Digest | str)
        self._children: list[Child[Order, Digest | str]] = []
        self._apart: Child[Order, Digest | str] | None = None
        self._turn_apart, self._tasks = asyncio.Lock(), Tasks(wake_up)
        self._line: deque[tuple[Tag, Order]] = deque()
        self._done: list[tuple[Tag, Digest]] = []
        self._load, self._load_since = 0.0, 0.0

    @property
    def is_swamped(self) -> bool:
        """Whether more answers would only wait, and take memory."""
        return self.size > 3 * LONG_LINE + BACKLOG * len(self._children)

    def add(self, tag: Tag, order: Order) -> None:
        self.size += 1
        if order.response.body.size > HEAVY:
            self._tasks.start(self._digest_in_thread(tag, order))
        elif order.is_stored and not order.response.body.size:  # a 304 is less work than handing it over
            self._digest_here(tag, order)
        else:
            self._line.append((tag, order))

    def collect(self, *, is_quiet: bool) -> list[tuple[Tag, Digest]]:
        """Do one round's work. `is_quiet` says that nothing is in flight, so a child would only delay a lone order."""
        self._tasks.check()
        line = self._line
        if is_quiet and len(line) == self.size == 1:
            self._digest_here(*line.popleft())
        elif line:
            self._hand_over()
            if len(line) > (LONG_LINE if self._children else 0):
                self._do_own_share()
        done, self._done = self._done, []
        self.size -= len(done)
        return done

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._pool.close()

    def _hand_over(self) -> None:
        self._children[:] = [child for child in self._children if not child.exited.done()]
        while self._line and self._children:
            child = min(self._children, key=lambda each: each.backlog)
            if not (count := min(len(self._line), IN_A_ROW, BACKLOG - child.backlog)):
                return
            batch = [self._line.popleft() for _ in range(count)]
            self._tasks.start(self._take_replies(batch, child.ask([order for _, order in batch])))

    def _do_own_share(self) -> None:
        """Answers come in waves. Digesting a whole wave here would stall the loop, and so starve the children."""
        began = time.perf_counter()
        for _ in range(min(len(self._line), IN_A_ROW)):
            self._digest_here(*self._line.popleft())
        if self._line:
            asyncio.get_running_loop().call_soon(self._wake_up.set)
        if began - self._load_since > 0.5:
            self._load, self._load_since = 0.0, began
        self._load += time.perf_counter() - began
        while self._load > LOAD and self._wanted:
            self._wanted -= 1
            self._tasks.start(self._add_child())

    async def _add_child(self) -> None:
        try:
            self._children.append(await self._pool.add_child())
        except OSError as error:
            log.warning("A child process cannot be started: %s.", error.strerror)

    def _digest_here(self, tag: Tag, order: Order) -> None:
        try:
            self._done.append((tag, self._work.digest(order)))
        except Exception as error:
            self._try_apart(tag, order, error)

    async def _digest_in_thread(self, tag: Tag, order: Order) -> None:
        """Hashing and compressing release the interpreter lock, so a thread does for downloads."""
        try:
            digest = await asyncio.to_thread(self._work.digest, order)
            self._done.append((tag, digest))
        except Exception as error:
            self._try_apart(tag, order, error)

    async def _take_replies(
        self, batch: list[tuple[Tag, Order]], replies: Awaitable[list[Digest | str | None]]
    ) -> None:
        for (tag, order), reply in zip(batch, await replies, strict=True):
            if isinstance(reply, Digest):
                self._done.append((tag, reply))
            else:
                self._try_apart(tag, order, JobError(reply) if reply else TooHeavyError())

    def _try_apart(self, tag: Tag, order: Order, error: Exception) -> None:
        """A page that is heavy, or that trips a parser, must not end the crawl. A failing disk must."""
        if isinstance(error, JobError):
            raise error
        log.debug("url %s: read in a process of its own, after %r", order.response.url, error)
        self._tasks.start(self._digest_apart(tag, replace(order, light=False)))

    async def _digest_apart(self, tag: Tag, order: Order) -> None:
        """One at a time, in a process whose death costs only this page's links."""
        async with self._turn_apart:
            if self._apart is None or self._apart.exited.done():
                self._apart = await self._pool.add_child()
            try:
                [reply] = await asyncio.wait_for(self._apart.ask([order]), HEAVY_TIMEOUT)
            except TimeoutError:
                reply = None
                await self._apart.stop()
        if isinstance(reply, str):
            raise JobError(reply)
        if reply is None:
            reply = await asyncio.to_thread(self._work.digest, replace(order, role=0))
            reply.contents.note = "its links could not be read: parsing failed, or took too much time or memory"
        self._done.append((tag, reply))
