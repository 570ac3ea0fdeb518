"""Bring the WARC files and the database back into agreement, without destroying a byte."""

import shutil

from crawler.model import Say
from crawler.store.captures import WarcRow
from crawler.store.folder import JobFolder
from crawler.store.protocol import Store, columns
from crawler.units import show_count
from crawler.warc.files import FILE_SPAN, move_tail_aside, place

_LOST = "SELECT id FROM captures WHERE payload >= $1 AND payload < $2 OR id >= $1 AND id < $2"


async def mend_warcs(job: JobFolder, store: Store, say: Say, *, tails_only: bool) -> bool:
    """Mend the files of runs that have ended. Returns whether any URL was queued again.

    A worker mends `tails_only`: if it finds files missing, its view of the folder is the likelier fault.
    """
    requeued = False
    ended = "SELECT id FROM runs WHERE ended_at IS NOT NULL"
    for row in await store.fetch(WarcRow, f"SELECT {columns(WarcRow)} FROM warcs WHERE run IN ({ended}) ORDER BY id"):
        path = job.path / row.path
        size, length = path.stat().st_size if path.exists() else 0, row.length
        if size < length and not tails_only:
            length, count = await _forget_captures(store, row, size)
            fault = "shorter than it was" if size else "missing"
            say(f"{path} is {fault}. {show_count(count, 'URL')} queued again.")
            requeued = requeued or count > 0
        if size > length:
            tail = move_tail_aside(path, length, job.torn)
            say(f"{path} had an unfinished end, which is now in {tail}.")
        elif length == 0:
            path.unlink(missing_ok=True)
    live = {str(run) for (run,) in await store.fetch(tuple[int], "SELECT id FROM runs WHERE ended_at IS NULL")}
    for spool in job.spools.glob("*"):
        if spool.name not in live:
            shutil.rmtree(spool, ignore_errors=True)
    return requeued


async def _forget_captures(store: Store, row: WarcRow, size: int) -> tuple[int, int]:
    """Returns the length of what is still whole, and the number of URLs that lost their capture."""
    start = place(row.id, 0)
    whole = "SELECT max(id + length) FROM captures WHERE id >= $1 AND id < $2 AND id + length <= $2"
    end = await store.value(whole, start, start + size)
    span = (end or start, start + FILE_SPAN)
    await store.execute(f"UPDATE urls SET previous = NULL WHERE previous IN ({_LOST})", *span)
    await store.execute(f"UPDATE urls SET latest = NULL WHERE latest IN ({_LOST})", *span)
    count = await store.value(f"SELECT count(*) FROM urls WHERE capture IN ({_LOST})", *span)
    requeue = "capture = previous, state = 'queued', reason = NULL"
    await store.execute(f"UPDATE urls SET {requeue} WHERE capture IN ({_LOST})", *span)
    await store.execute(f"DELETE FROM captures WHERE id IN ({_LOST})", *span)
    await store.execute("UPDATE warcs SET length = $1 WHERE id = $2", span[0] - start, row.id)
    return span[0] - start, count
