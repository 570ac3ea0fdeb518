"""The `hosts` and `origins` tables: clocks, and copies of robots.txt.

Invariant: a host that no run owns has a `due_at` if it has anything to do that is not set aside.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from crawler.model import HostRecord, Robots
from crawler.store.protocol import Name, Store, columns
from crawler.urls import domain_of, host_of


class _Place(Struct, frozen=True, array_like=True, gc=False):
    name: str
    within: str | None


def _assigning(row: type[Struct]) -> str:
    return ", ".join(f"{name} = batch.{name}" for name in row.__struct_fields__[1:])


async def add_origins(store: Store, origins: Iterable[str]) -> None:
    await store.execute(
        "INSERT INTO origins (origin, host) SELECT name, within FROM batch WHERE TRUE ON CONFLICT DO NOTHING",
        batch=[_Place(origin, host_of(origin)) for origin in origins],
    )


async def wake(store: Store, hosts: Iterable[str], now: float) -> None:
    """These hosts have something new to do."""
    ready = "GREATEST($1, hosts.paused_until, hosts.last_end + hosts.gap)"
    await store.execute(
        f"""INSERT INTO hosts (host, domain, due_at) SELECT name, within, $1 FROM batch WHERE TRUE
        ON CONFLICT (host) DO UPDATE SET due_at = {ready}
        WHERE NOT hosts.aside AND (hosts.due_at IS NULL OR hosts.due_at > {ready})""",
        now,
        batch=[_Place(host, domain_of(host)) for host in hosts],
    )


async def save(store: Store, records: Sequence[HostRecord], owner: int | None) -> None:
    """With no owner, the hosts leave the window."""
    await store.execute(
        f"UPDATE hosts SET owner = $1, {_assigning(HostRecord)} FROM batch WHERE hosts.host = batch.host",
        owner,
        batch=records,
    )


async def save_robots(store: Store, copies: Sequence[Robots]) -> None:
    await add_origins(store, [copy.origin for copy in copies])
    await store.execute(
        f"""UPDATE origins SET redirect_host = NULL, {_assigning(Robots)}
        FROM batch WHERE origins.origin = batch.origin""",
        batch=copies,
    )
    await store.execute(
        "UPDATE origins SET redirect_host = batch.within FROM batch WHERE origins.origin = batch.name",
        batch=[_Place(copy.origin, host_of(copy.redirect)) for copy in copies if copy.redirect],
    )


async def mark_used(store: Store, origins: Iterable[str]) -> None:
    await store.execute(
        "UPDATE origins SET unused = FALSE WHERE origin IN (SELECT name FROM batch)",
        batch=[Name(origin) for origin in origins],
    )


async def robots_of(store: Store, hosts: Iterable[str]) -> list[Robots]:
    """The copies of these hosts' origins, and those whose redirects lead to these hosts."""
    return await store.fetch(
        Robots,
        f"""SELECT {columns(Robots)} FROM origins WHERE host IN (SELECT name FROM batch)
        UNION ALL SELECT {columns(Robots)} FROM origins WHERE redirect_host IN (SELECT name FROM batch)""",
        batch=[Name(host) for host in hosts],
    )


class Outlook(Struct, frozen=True, array_like=True):
    next_due: float | None  # of the hosts outside the window
    has_rereads: bool
    has_news: bool


async def outlook(store: Store) -> Outlook:
    [found] = await store.fetch(
        Outlook,
        """SELECT (SELECT min(due_at) FROM hosts WHERE owner IS NULL AND due_at IS NOT NULL),
            EXISTS (SELECT 1 FROM urls WHERE reread), EXISTS (SELECT 1 FROM origins WHERE news)""",
    )
    return found


_WITH_QUEUE = "SELECT host FROM tallies JOIN origins USING (origin) WHERE state = 'queued' AND urls > 0"


async def revive(store: Store, now: float, *, every_host: bool = False) -> None:
    """Give hosts that were set aside another chance, and have those that wait plan their turn anew."""
    await store.execute("UPDATE origins SET failures = 0 WHERE failures > 0")
    await store.execute(
        f"""UPDATE hosts SET aside = FALSE, due_at = $1 WHERE owner IS NULL AND (due_at > $1 OR due_at IS NULL AND (
            $2 OR aside OR host IN ({_WITH_QUEUE})
            OR host IN (SELECT redirect_host FROM origins WHERE redirect_host IS NOT NULL)))""",
        now,
        every_host,
    )


async def shift_clocks(store: Store, seconds: float) -> None:
    """The system's clock has jumped, so what was saved before is out by as much."""
    await store.execute(
        "UPDATE hosts SET last_end = last_end + $1, paused_until = paused_until + $1 WHERE last_end > 0",
        seconds,
    )


async def keep_only_requisites(store: Store, requisite_rank: int) -> None:
    """For the rest of this run, only hosts with requisites in their queue are due."""
    await store.execute(
        """UPDATE hosts SET due_at = NULL WHERE owner IS NULL AND due_at IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM origins JOIN urls USING (origin)
            WHERE origins.host = hosts.host AND state = 'queued' AND rank <= $1)
        AND NOT EXISTS (SELECT 1 FROM origins WHERE redirect_host = hosts.host)""",
        requisite_rank,
    )
