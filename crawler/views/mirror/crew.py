"""Share the copying between this process and others, which is how a second core gets used.

A process that fails only hands its orders back. This one then does them, and reports what is wrong.
"""

import contextlib
import pickle
import sqlite3
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, Self, cast

from crawler.processes import python_command, python_environment
from crawler.views.mirror.copier import Copier, Order, Receipt, Setup

_AT_ONCE = 16  # orders in one message


class _Process:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            python_command(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_environment(),
        )

    def work(self, setup: Setup, batches: deque[Sequence[Order]]) -> list[Receipt]:
        receipts: list[Receipt] = []
        batch: Sequence[Order] = []
        try:
            self._ask(setup)
            while True:
                batch = batches.pop()
                receipts += self._ask(batch)
        except IndexError:
            pass
        except (OSError, EOFError, pickle.UnpicklingError):
            batches.append(batch)
        return receipts

    def _ask(self, message: object) -> Any:
        _send(message, cast(IO[bytes], self._process.stdin))
        return pickle.load(cast(IO[bytes], self._process.stdout))

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            pass


class Crew:
    def __init__(self, setup: Setup, manifest: sqlite3.Connection, others: int) -> None:
        self._setup, self._copier = setup, Copier(setup, manifest)
        self._others = [_Process() for _ in range(others)]
        self._threads = ThreadPoolExecutor(others or 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for other in self._others:
            other.kill()
        self._threads.shutdown()
        for other in self._others:
            other.close()

    def copy(self, orders: Sequence[Order]) -> list[Receipt]:
        # The others work from the far end, so that each process stays within a folder and its links.
        batches = deque(orders[start : start + _AT_ONCE] for start in range(0, len(orders), _AT_ONCE))
        shares = [self._threads.submit(other.work, self._setup, batches) for other in self._others]
        receipts = self._work(batches)
        for share in shares:
            receipts += share.result()
        return receipts + self._work(batches)

    def _work(self, batches: deque[Sequence[Order]]) -> list[Receipt]:
        receipts: list[Receipt] = []
        while True:
            try:
                batch = batches.popleft()
            except IndexError:
                return receipts
            receipts += map(self._copier.copy, batch)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Answer a Setup with None, and a list of orders with their receipts, until the pipe closes."""
    while True:
        message = pickle.load(sys.stdin.buffer)
        if isinstance(message, Setup):
            # The exporting process holds the lock, and changes nothing while orders are out.
            manifest = sqlite3.connect(f"{message.manifest.absolute().as_uri()}?immutable=1", uri=True)
            copier = Copier(message, manifest)
            _send(None, sys.stdout.buffer)
        else:
            _send([copier.copy(order) for order in message], sys.stdout.buffer)
