"""Share the copying between this process and the pool. What a child fails at is done here."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import cache, partial

from crawler.errors import JobError
from crawler.export.mirror.copier import Copier, DueFile, Problem, Setup, Written
from crawler.export.mirror.manifest import Manifest
from crawler.pool import Child, Pool
from crawler.store.sqlite.database import sqlite_uri
from crawler.tasks import LoopThread

_AT_ONCE = 8  # files in one message; a child has two, so that it need not wait for the next
Batches = deque[list[DueFile]]


def copy_files(setup: Setup, manifest: Manifest, processes: int) -> list[Problem]:
    copy = Copier(setup, manifest.database).copy
    pool = Pool(partial(_copy_in_child, setup), DueFile, Written)
    batches, problems = Batches(), []
    with closing(LoopThread()) as thread:
        try:
            starting = [thread.start(pool.add_child()) for _ in range(processes)]
            for files in manifest.rounds():
                batches += (files[start : start + _AT_ONCE] for start in range(0, len(files), _AT_ONCE))
                shares = [thread.start(_share(child, batches)) for child in 2 * starting]
                written = [copy(file) for batch in _drained(batches.popleft) for file in batch]
                written += [each for share in shares for each in share.result()]
                done = {each.path for each in written}
                manifest.record(written := written + [copy(file) for file in files if file.path not in done])
                problems += [each.problem for each in written if each.problem]
        finally:
            batches.clear()
            thread.start(pool.close()).result()
    return problems


async def _share(starting: Future[Child[DueFile, Written | None]], batches: Batches) -> list[Written]:
    """Children work from the far end, so that each process stays within a folder and its links."""
    child = await asyncio.wrap_future(starting)
    return [each for batch in _drained(batches.pop) for each in await child.ask(batch) if each]


def _drained(pop: Callable[[], list[DueFile]]) -> Iterator[list[DueFile]]:
    with suppress(IndexError):
        while True:
            yield pop()


def _copy_in_child(setup: Setup, file: DueFile) -> Written | None:
    with suppress(JobError):  # the exporting process will meet it too, and say so
        return _copier(setup).copy(file)
    return None


@cache
def _copier(setup: Setup) -> Copier:
    # The exporting process holds the lock, and changes nothing that a child reads.
    return Copier(setup, sqlite3.connect(sqlite_uri(setup.manifest, "immutable=1"), uri=True))
