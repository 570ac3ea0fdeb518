"""Decide where a response is digested: here, or under load in a worker process."""

import asyncio
import contextlib
import socket
import subprocess
import time
from collections import deque
from typing import Any, cast

import msgspec

from crawler.engine.digest import HEAVY, Digest, Recipe, TooHeavyError, digest
from crawler.engine.worker import Reply, framed, unframed
from crawler.errors import JobError
from crawler.model import Response
from crawler.processes import python_command, python_environment
from crawler.units import MIB

BACKLOG = 48  # orders that one worker is given at a time
LONG_LINE = 64  # responses that may wait for a worker before this process does its share
HELPING = 12  # responses that it then takes in a row, since switching between kinds of work cools the CPU's caches
LOAD = 0.015  # seconds of digesting within half a second that make workers worth their start-up
HEAVY_TIMEOUT = 300

_replies = msgspec.msgpack.Decoder(Reply)


class WorkerDiedError(Exception):
    pass


class Worker(asyncio.SubprocessProtocol):
    """Answers come back in the order asked."""

    def __init__(self) -> None:
        self.waiting: deque[asyncio.Future[Reply]] = deque()
        self.exited = asyncio.get_running_loop().create_future()
        self._buffer = bytearray()
        self._unsent: list[bytes] = []

    @classmethod
    async def start(cls, recipe: Recipe) -> "Worker":
        _, worker = await asyncio.get_running_loop().subprocess_exec(
            cls, *python_command("crawler.engine.worker"), stderr=subprocess.DEVNULL, env=python_environment()
        )
        try:
            await worker.ask(recipe)
        except BaseException:
            await worker.stop()
            raise
        return worker

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._pipe = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        # With the usual buffer of a few pages, the worker runs dry whenever this process is busy.
        if channel := self._pipe.get_extra_info("socket"):
            with contextlib.suppress(OSError):
                channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2 * MIB)

    def ask(self, message: object) -> "asyncio.Future[Reply]":
        if self.exited.done():
            raise WorkerDiedError
        loop = asyncio.get_running_loop()
        if not self._unsent:
            loop.call_soon(self._send)
        self._unsent += framed(message)
        self.waiting.append(loop.create_future())
        return self.waiting[-1]

    def _send(self) -> None:
        """One write for all that a round of the loop has asked."""
        unsent, self._unsent = self._unsent, []
        if not self._pipe.is_closing():
            self._pipe.writelines(unsent)

    def pipe_data_received(self, fd: int, data: Any) -> None:
        self._buffer += data
        for reply in unframed(self._buffer, _replies):
            if self.waiting and not (future := self.waiting.popleft()).done():
                future.set_result(reply)

    def process_exited(self) -> None:
        self.exited.set_result(None)
        while self.waiting:
            if not (future := self.waiting.popleft()).done():
                future.set_exception(WorkerDiedError())

    async def stop(self) -> None:
        self._process.close()  # kills it: it holds nothing worth keeping
        await asyncio.shield(self.exited)


class Digester:
    def __init__(self, recipe: Recipe, workers: int) -> None:
        self.recipe = recipe
        self._wanted = workers
        self._workers: list[Worker] = []
        self._starting: list[asyncio.Task[None]] = []
        self._line: deque[asyncio.Future[None]] = deque()
        self._is_helping = False
        self._heavy: Worker | None = None
        self._heavy_turn = asyncio.Lock()
        self._load, self._load_since = 0.0, 0.0

    @property
    def is_swamped(self) -> bool:
        """Whether more answers would only wait, and take memory."""
        return len(self._line) > 3 * LONG_LINE

    async def digest(self, response: Response, role: int, *, alone: bool) -> Digest:
        """`alone` says that nothing else is in flight, so that handing the work over would only delay it."""
        worker = None
        try:
            if response.body.size > HEAVY:
                # Hashing and compressing release the interpreter lock, so a thread does for downloads.
                return await asyncio.to_thread(digest, response, role, self.recipe, light=True)
            worker = await self._free_worker() if self._workers and not alone else None
            if worker is None:
                return self._digest_here(response, role, alone)
            return _unwrap(await worker.ask((response, role, True)))
        except WorkerDiedError:
            self._workers = [each for each in self._workers if each is not worker]
        except JobError:
            raise
        except Exception:  # too heavy, or a page that trips a parser, which must not end the crawl
            pass
        finally:
            self._call_next()
        return await self._digest_apart(response, role)

    async def _free_worker(self) -> Worker | None:
        """Waits in line for one. None means that the line is long, and this process should do the work.

        Answers come in waves. Digesting a whole wave here would stall the loop, and so starve the workers.
        """
        if self._line or not self._least_busy():
            self._line.append(turn := asyncio.get_running_loop().create_future())
            if len(self._line) > LONG_LINE and not self._is_helping:
                self._help()
            await turn
        return self._least_busy()

    def _least_busy(self) -> Worker | None:
        worker = min(self._workers, key=lambda each: len(each.waiting), default=None)
        return worker if worker and len(worker.waiting) < BACKLOG else None

    def _call_next(self) -> None:
        if self._least_busy() or not self._workers:
            self._call_first()

    def _call_first(self) -> None:
        while self._line:
            if not (turn := self._line.popleft()).cancelled():
                return turn.set_result(None)
        return None

    def _help(self) -> None:
        """A few responses in each round of the loop, for as long as the line is long."""
        self._is_helping = len(self._line) > LONG_LINE
        if self._is_helping:
            for _ in range(HELPING):
                self._call_first()
            asyncio.get_running_loop().call_soon(self._help)

    def _digest_here(self, response: Response, role: int, alone: bool) -> Digest:
        began = time.perf_counter()
        result = digest(response, role, self.recipe, light=True)
        if not self._starting and not alone:
            if began - self._load_since > 0.5:
                self._load, self._load_since = 0.0, began
            self._load += time.perf_counter() - began
            if self._load > LOAD:
                self._starting = [asyncio.create_task(self._add_worker()) for _ in range(self._wanted)]
        return result

    async def _add_worker(self) -> None:
        self._workers.append(await Worker.start(self.recipe))

    async def _digest_apart(self, response: Response, role: int) -> Digest:
        """One at a time, in a process whose death costs only this page's links."""
        async with self._heavy_turn:
            try:
                self._heavy = self._heavy or await Worker.start(self.recipe)
                return _unwrap(await asyncio.wait_for(self._heavy.ask((response, role, False)), HEAVY_TIMEOUT))
            except (WorkerDiedError, TimeoutError):
                if self._heavy:
                    await self._heavy.stop()
                self._heavy = None
        result = await asyncio.to_thread(digest, response, 0, self.recipe)
        result.contents.note = "its links could not be read: parsing failed, or took too much time or memory"
        return result

    async def close(self) -> None:
        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)
        for worker in filter(None, [*self._workers, self._heavy]):
            await worker.stop()


def _unwrap(reply: Reply) -> Digest:
    if reply is None:
        raise TooHeavyError
    if isinstance(reply, str):
        raise JobError(reply)
    return reply
