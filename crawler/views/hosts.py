"""Each host's counts and pace, and when its queue will be done."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from crawler.model import HostRecord, State
from crawler.store.protocol import columns
from crawler.urls import host_of
from crawler.views.snapshot import Snapshot

if TYPE_CHECKING:
    from crawler.robots import Pace

ERRORS = (State.MISSING, State.REFUSED, State.FAILED, State.TOO_LARGE)
SHORTLIST = 60  # hosts that are looked at for each way of being slow
_MOST_STEPS = 200  # openings and closings that are followed, before the rest is taken to be alike
_MAY_HAVE_WINDOWS = re.compile("visit.?time|request.?rate")


class HostStatus(Struct, frozen=True):
    host: str
    urls: dict[State, int]
    gap: float
    gap_source: str
    latency: float  # that its last answer took to begin
    due_at: float | None  # UTC; None if it has no turn to come in this run
    why: str  # what it waits for
    visit_times: list[str]  # UTC, as 06:00-08:45; empty if it is always open
    time_left: float | None  # seconds for its known queue; None while it is set aside

    @property
    def queued(self) -> int:
        return self.urls.get(State.QUEUED, 0)


def host_status(job: Snapshot, host: str, now: float) -> HostStatus:
    reader, settings = job.reader, job.settings
    saved = reader.rows(HostRecord, f"SELECT {columns(HostRecord)} FROM hosts WHERE host = $1", host)
    record = next(saved, HostRecord(host))
    urls, queues = Counter[State](), Counter[str]()
    tallies = "SELECT origin, state, urls FROM origins JOIN tallies USING (origin) WHERE host = $1 AND urls > 0"
    for origin, state, count in reader.rows(tuple[str, State, int], tallies, host):
        urls[state] += count
        queues[origin] += count * (state is State.QUEUED)
    paces = _windowed_paces(job, host)
    status = HostStatus(
        host=host,
        urls=dict(urls),
        gap=record.gap if record.gap_source else settings.delay,
        gap_source=record.gap_source or "--delay",
        latency=record.latency,
        due_at=record.due_at if urls[State.QUEUED] else None,
        why=record.why if urls[State.QUEUED] else "",
        visit_times=list(dict.fromkeys(str(window) for pace in paces.values() for window in pace.visit_times)),
        time_left=None,
    )
    if status.why.startswith("set aside"):
        return status
    # The origins share the host's clock, but each has its own windows.
    ends = [turn_at(job, status, paces.get(origin), count - 1, now) for origin, count in queues.items() if count]
    if len(ends) > 1 and status.gap_source != "Request-rate":  # which may quicken later in the day
        ends.append(turn_at(job, status, None, status.queued - 1, now))
    return replace(status, time_left=max(ends, default=now) - now)


def _windowed_paces(job: Snapshot, host: str) -> dict[str, "Pace"]:
    """Of the host's origins whose wishes may depend on the time of day. Few do, and parsing takes time."""
    paces = {}
    copies = "SELECT origin, text FROM origins WHERE host = $1 AND text <> ''"
    for origin, text in job.reader.rows(tuple[str, str], copies, host):
        if _MAY_HAVE_WINDOWS.search(text.lower()):
            from crawler.robots import RobotsTxt

            paces[origin] = RobotsTxt(text).for_agent(job.settings.user_agent).pace
    return paces


def turn_at(job: Snapshot, host: HostStatus, pace: "Pace | None", ahead: int, now: float) -> float:
    """When a URL with so many ahead of it will be asked for, in UTC, if answers keep their speed."""
    start = at = max(host.due_at or now, now)
    lanes = 1 if host.gap_source in ("Crawl-delay", "Request-rate") else job.settings.per_host
    if pace is None:
        return at + ahead * (host.gap + host.latency) / lanes
    # A Request-rate may be another later in the day.
    gap = job.settings.delay if pace.request_rates and host.gap_source == "Request-rate" else host.gap
    left = ahead
    for _ in range(_MOST_STEPS):
        change = pace.next_change(at)
        if not pace.is_open(at):
            at = change
            continue
        step = (max(gap, pace.gap_at(at)) + host.latency) / lanes
        if at + left * step < change:
            return at + left * step
        turns = math.ceil((change - at) / step)
        at, left = at + turns * step, max(left - turns, 0)
    return start + (at - start) * ahead / max(ahead - left, 1)


def slowest_hosts(job: Snapshot, most: int = SHORTLIST) -> list[HostStatus]:
    """Hosts with a queue: those set aside, then by their wait, then by their queue.

    A look at every host would take seconds on a large job, so only the leaders by each measure are
    looked at. On a small job that is all of them.
    """
    now, most = time.time(), max(most, SHORTLIST)
    longest = "SELECT origin FROM tallies WHERE state = 'queued' AND urls > 0 ORDER BY urls DESC LIMIT $1"
    origins = [origin for (origin,) in job.reader.rows(tuple[str], longest, 3 * most)]
    names = set(map(host_of, origins))
    if len(origins) == 3 * most:
        for leaders in [
            "due_at IS NULL AND why LIKE 'set aside%'",
            "due_at IS NOT NULL ORDER BY gap DESC",
            "owner IS NULL AND due_at IS NOT NULL ORDER BY due_at DESC",
        ]:
            sql = f"SELECT host FROM hosts WHERE {leaders} LIMIT $1"
            names.update(name for (name,) in job.reader.rows(tuple[str], sql, most))
    hosts = [status for name in names if (status := host_status(job, name, now)).queued]
    # Waits of a few seconds count as equal, so that a live list keeps still.
    return sorted(hosts, key=lambda h: (h.time_left is not None, -max(h.due_at or 0, now + 5), -h.queued, h.host))


def hosts_by_name(job: Snapshot, containing: str = "") -> Iterator[HostStatus]:
    now = time.time()
    sql = "SELECT host FROM hosts WHERE strpos(host, $1) > 0 ORDER BY host"
    for (name,) in job.reader.rows(tuple[str], sql, containing.strip().lower()):
        yield host_status(job, name, now)
