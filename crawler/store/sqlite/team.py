"""The team of a crawl on SQLite: it holds the job folder's lock, and so has every domain."""

from crawler.model import Ending, Link
from crawler.store.protocol import Store
from crawler.store.team import Elsewhere


class Alone:
    size = 1
    poll_every = 2.0

    def __init__(self, store: Store) -> None:
        self._store = store

    async def pause_others(self) -> None:
        pass

    async def shared_time(self) -> float | None:
        return None

    async def bury_dead(self, now: float, also: int | None = None) -> None:
        if not await self._store.value("SELECT 1 FROM runs WHERE ended_at IS NULL"):
            return
        await self._store.execute("UPDATE runs SET ended_at = $1, ending = $2 WHERE ended_at IS NULL", now, Ending.LOST)
        # A power cut can undo the last claims too, so this goes for every host with something to do.
        await self._store.execute(
            """UPDATE hosts SET owner = NULL, last_end = $1, due_at = COALESCE(due_at, $1)
            WHERE owner IS NOT NULL OR (due_at IS NOT NULL AND last_end > 0)""",
            now,
        )

    async def join(self, run: int) -> None:
        pass

    async def rebalance(self, now: float) -> bool:
        return False

    def is_ours(self, host: str) -> bool:
        return True

    def holds_lease(self) -> bool:
        return True

    async def exchange(self, links: list[Link]) -> list[Link]:
        return links

    async def elsewhere(self, session: int, *, in_detail: bool) -> Elsewhere:
        return Elsewhere()
