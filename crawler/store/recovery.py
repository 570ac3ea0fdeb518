"""Bring the WARC files and the database back into agreement, without destroying a byte."""

from collections.abc import Callable

from crawler.model import State
from crawler.store.captures import ALL_WARCS, WarcRow
from crawler.store.job import JobFolder
from crawler.store.protocol import Store
from crawler.units import show_count
from crawler.warc.files import move_tail_aside
from crawler.warc.places import FILE_SPAN, place

_LOST = "SELECT id FROM captures WHERE payload >= $1 AND payload < $2 OR id >= $1 AND id < $2"


async def mend_warcs(job: JobFolder, store: Store, say: Callable[[str], None]) -> bool:
    """Returns whether any URL was queued again."""
    requeued = False
    for row in await store.fetch(WarcRow, ALL_WARCS):
        path = job.path / row.path
        size, length = path.stat().st_size if path.exists() else 0, row.length
        if size < length:
            async with store.transaction():
                length, count = await _forget_captures(store, row, size)
            say(f"{path} is {'shorter than it was' if size else 'missing'}. {show_count(count, 'URL')} queued again.")
            requeued = requeued or count > 0
        if size > length:
            tail = move_tail_aside(path, length, job.torn)
            say(f"{path} had an unfinished end, which is now in {tail}.")
        elif length == 0:
            path.unlink(missing_ok=True)
        if length == 0:
            await store.execute("DELETE FROM warcs WHERE id = $1", row.id)
    return requeued


async def _forget_captures(store: Store, row: WarcRow, size: int) -> tuple[int, int]:
    """Returns the length of what is still whole, and the number of URLs that lost their capture."""
    start = place(row.id, 0)
    end = await store.value(
        "SELECT max(id + length) FROM captures WHERE id >= $1 AND id < $2 AND id + length <= $2",
        start,
        start + size,
    )
    span = (end or start, start + FILE_SPAN)
    await store.execute(f"UPDATE urls SET previous = NULL WHERE previous IN ({_LOST})", *span)
    await store.execute(f"UPDATE urls SET latest = NULL WHERE latest IN ({_LOST})", *span)
    count = await store.value(f"SELECT count(*) FROM urls WHERE capture IN ({_LOST})", *span)
    await store.execute(
        f"UPDATE urls SET capture = previous, state = '{State.QUEUED}', reason = NULL WHERE capture IN ({_LOST})",
        *span,
    )
    await store.execute(f"DELETE FROM captures WHERE id IN ({_LOST})", *span)
    await store.execute("UPDATE warcs SET length = $1 WHERE id = $2", span[0] - start, row.id)
    return span[0] - start, count
