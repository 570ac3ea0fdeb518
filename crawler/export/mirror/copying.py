"""Share the copying between this process and the pool. What a child fails at is done here."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial

from crawler.export.mirror.copier import Copier, DueFile, Setup, Written
from crawler.pool import Child, Pool
from crawler.tasks import LoopThread

_AT_ONCE = 8  # files in one message; a child has two, so that it need not wait for the next


def copy_rounds(
    rounds: Iterable[list[DueFile]], setup: Setup, manifest: sqlite3.Connection, processes: int
) -> Generator[list[Written], None, None]:
    """Each round is finished before the next begins."""
    copy, pool = Copier(setup, manifest).copy, Pool[DueFile, Written](partial(_copy_in_child, setup), DueFile, Written)
    if not processes:
        yield from ([*map(copy, files)] for files in rounds)
        return
    with closing(LoopThread()) as thread, ExitStack() as stack:
        stack.callback(lambda: thread.start(pool.close()).result())
        children = [thread.start(pool.add_child()) for _ in range(processes)]
        for files in rounds:
            # Children work from the far end, so that each process stays within a folder and its links.
            batches = deque(files[start : start + _AT_ONCE] for start in range(0, len(files), _AT_ONCE))
            stack.callback(batches.clear)
            shares = [
                thread.start(_share(asyncio.wrap_future(child, loop=thread.loop), batches)) for child in 2 * children
            ]
            written = [copy(file) for batch in _drained(batches.popleft) for file in batch]
            written += [each for share in shares for each in share.result()]
            done = {each.path for each in written}
            yield written + [copy(file) for file in files if file.path not in done]


async def _share(starting: "asyncio.Future[Child[DueFile, Written]]", batches: deque[list[DueFile]]) -> list[Written]:
    child = await starting
    return [each for batch in _drained(batches.pop) for each in await child.ask(batch) if each]


def _drained(pop: Callable[[], list[DueFile]]) -> Iterator[Sequence[DueFile]]:
    with suppress(IndexError):
        while True:
            yield pop()


def _copy_in_child(setup: Setup) -> Callable[[DueFile], Written]:
    # The exporting process holds the lock, and changes nothing that a child reads.
    return Copier(setup, sqlite3.connect(f"{setup.manifest.absolute().as_uri()}?immutable=1", uri=True)).copy
