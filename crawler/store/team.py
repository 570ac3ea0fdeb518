"""The other processes of a job, as one writer sees them. On SQLite there are none.

Invariant: a domain's rows in `hosts`, `origins`, `urls` and `tallies` are written by one process
at a time. In SQL, `ours(domain)` is true of this process's domains.
"""

import math
from typing import NamedTuple, Protocol

from crawler.model import Link


class Elsewhere(NamedTuple):
    """What the other workers are doing."""

    pages: int = 0
    bytes: int = 0
    is_busy: bool = False
    next_due: float = math.inf  # UTC
    has_new_orders: bool = False  # a command has opened the job since, perhaps with a new pass or new settings


class Team(Protocol):
    size: int  # live workers, this one included
    poll_every: float  # seconds between looks at the store when there is nothing to write

    async def pause_others(self) -> None:
        """Have the whole job to ourselves until this transaction ends."""

    async def shared_time(self) -> float | None:
        """The UTC time that all workers go by, if it is not simply this machine's."""

    async def bury_dead(self, now: float, also: int | None = None) -> None:
        """End the runs that have died, and the run `also`.

        Their requests may have been in flight until `now`, so their hosts wait one full gap from then.
        """

    async def join(self, run: int) -> None: ...

    async def rebalance(self, now: float) -> bool:
        """Take and give up domains. Returns whether ours have changed."""

    def is_ours(self, host: str) -> bool: ...

    def holds_lease(self) -> bool:
        """Whether requests may still be sent."""

    async def exchange(self, links: list[Link]) -> list[Link]:
        """Pass on the links to others' domains. Returns the rest, with those passed to us."""

    async def elsewhere(self, session: int, *, in_detail: bool) -> Elsewhere: ...
