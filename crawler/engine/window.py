"""The hosts that are in memory, each with the head of its queues.

Invariant: a URL's id is `held` from when it is read from the store until its outcome is committed,
and a host leaves only when all that it holds is still untouched in its buffers.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from crawler.engine.admission import Admission
from crawler.engine.gate import Gate
from crawler.engine.opening import OpenJob
from crawler.model import HostRecord, Now, Robots, State, Task, Visit
from crawler.schedule.host import Host
from crawler.schedule.saving import record_of
from crawler.store import hosts as host_table
from crawler.store.urls import ANY_RANK, REQUISITE_RANK
from crawler.units import MIB
from crawler.urls import host_of, origin_of

MAX_HOSTS = 5000
MAX_RULES = 16 * MIB  # of robots.txt text, over all active hosts
BUFFERED = 60_000  # URLs, over all active hosts
DISTANT = 30.0  # seconds; a host with longer to wait does so in the store
SHARE = 200  # turns, after which a host makes way for others that are due
SAVE_EVERY = 5.0  # seconds, for a host whose state holds no surprise


@dataclass(slots=True)
class _Queue:
    has_more: bool = True  # the store may hold URLs that are not in memory
    held: set[int] = field(default_factory=set)
    rules_size: int = 0


class Window:
    def __init__(self, job: OpenJob, gate: Gate, admission: Admission) -> None:
        settings = job.settings
        self.hosts = gate.scheduler.hosts
        self._max_rank = ANY_RANK
        self._distant = min(DISTANT, settings.patience)
        self._settings, self._gate, self._admission = settings, gate, admission
        self._store, self._run = job.store, job.run.id
        self._queues: dict[str, _Queue] = defaultdict(_Queue)
        self._newcomers = deque[Host]()
        self._touched: set[Host] = set()
        self._maybe_hungry: set[Host] = set()
        self._making_way: dict[Host, float | None] = {}  # some with a time to come back
        self._saved_at: dict[Host, float] = {}
        self._rules_size = 0

    @property
    def horizon(self) -> float:
        """Hosts come in this long before their turn."""
        return self._distant / 2

    @property
    def room(self) -> int:
        by_rules = (MAX_RULES - self._rules_size) * (len(self.hosts) + 1) // (self._rules_size + 1)
        return max(min(MAX_HOSTS - len(self.hosts), by_rules, 2 * len(self.hosts) + 500), 0)

    @property
    def has_only_requisites(self) -> bool:
        return self._max_rank == REQUISITE_RANK

    @property
    def has_work(self) -> bool:
        return bool(self._touched or self._maybe_hungry)

    def touch(self, host: Host) -> None:
        """Something about a host has changed."""
        if self.hosts.get(host.name) is host:  # the answer to a probe can come after its host has left
            self._touched.add(host)
            self._maybe_hungry.add(host)

    def has_more(self, origin: str) -> bool:
        """Note new URLs in the store. Returns whether the origin was already active."""
        host = self.hosts.get(host_of(origin))
        if host is None:
            return False
        was_active = origin in self._queues
        host.site(origin)
        self._queues[origin].has_more = True
        self.touch(host)
        return was_active

    def committed(self, host: Host, visit: Visit) -> None:
        if visit.task:
            queue = self._queues[origin_of(visit.task.url)]
            queue.held.discard(visit.task.id)
            queue.has_more |= visit.state is State.QUEUED
        if visit.robots:
            self._gate.errand_done(host, visit.robots)
            self._saved_at.pop(host, None)
            for copy in visit.robots:
                self.note_rules(copy)
        self.touch(host)

    def note_rules(self, copy: Robots) -> None:
        if host := self.hosts.get(host_of(copy.origin)):
            queue, rules = self._queues[copy.origin], host.site(copy.origin).rules
            self._rules_size += len(copy.text or "") - queue.rules_size
            queue.rules_size = len(copy.text or "")
            self._admission.offer_sitemaps(copy.origin, rules.sitemaps if rules else ())
            self.touch(host)

    def review_all(self, now: Now) -> None:
        for host in self.hosts.values():
            self._gate.scheduler.review(host, now)
            self.touch(host)

    def keep_only_requisites(self) -> None:
        self._max_rank = REQUISITE_RANK
        for host in self.hosts.values():
            for site in host.sites.values():
                self._queues[site.origin].held.difference_update(task.id for task in site.queue)
                self._queues[site.origin].has_more = True
                site.queue.clear()
            self.touch(host)

    async def let_in(self, now: Now) -> None:
        """Call `welcome` once the transaction has committed."""
        store = self._store
        records = await host_table.claim(store, self._run, now.utc + self.horizon, self.room)
        names = [record.host for record in records]
        domains = await self._admission.domains(store, names)
        copies = await host_table.robots_of(store, names)
        for record in records:
            host = Host(record, self._settings, now, typed=record.host in domains[record.host].typed)
            self._gate.scheduler.add(host)
            self._gate.scheduler.hold(host)
            self._newcomers.append(host)
            self.touch(host)
        arrived = set(names)
        for copy in copies:
            # An origin that was here before knows more than the store; it is only passing an errand on.
            self._gate.learn(copy, errand_only=host_of(copy.origin) not in arrived)
            self.note_rules(copy)

    def welcome(self, now: Now) -> None:
        """Only a committed claim makes a host wait its gap after a kill, so no request goes out before that."""
        while self._newcomers:
            self._gate.scheduler.release(self._newcomers.popleft(), now)

    async def refill(self, now: Now) -> list[tuple[Host, Visit]]:
        """Top up the buffers. Returns the URLs that today's settings no longer want."""
        size = max(8, min(256, BUFFERED // max(len(self._queues), 1)))
        hungry = {
            origin: host
            for host in self._maybe_hungry
            for origin, site in host.sites.items()
            if 2 * len(site.queue) < size and self._queues[origin].has_more
        }
        self._maybe_hungry.clear()
        self._touched.update(hungry.values())
        held = [task for origin in hungry for task in self._queues[origin].held]
        heads: dict[str, list[Task]] = {origin: [] for origin in hungry}
        for task in await self._store.queue_heads(list(hungry), held, size, self._max_rank):
            heads[origin_of(task.url)].append(task)
        domains = await self._admission.domains(self._store, [host.name for host in hungry.values()])
        scope, dropped = self._admission.scope, []
        for origin, tasks in heads.items():
            host, queue = hungry[origin], self._queues[origin]
            queue.has_more = len(tasks) == size
            for task in tasks:
                queue.held.add(task.id)
                reason = scope.refusal(task.url, task.role, domains[host.name])
                if reason or scope.is_too_deep(task.role, task.depth):
                    dropped.append((host, Visit(task, State.OUT_OF_SCOPE, reason or "it is past --max-depth")))
                else:
                    host.sites[origin].queue.append(task)
            self._gate.scheduler.review(host, now)
        return dropped

    def sort_out(self, now: Now, *, others_are_due: bool) -> tuple[list[HostRecord], list[HostRecord]]:
        """Of the hosts that have changed: the records of those that stay, and of those that now leave."""
        crowded = others_are_due and not self.room
        scheduler = self._gate.scheduler
        sent_away = dict(scheduler.surplus(now)) if crowded else {}
        touched, self._touched = self._touched | set(sent_away), set()
        staying, leaving = [], []
        for host in touched:
            share_is_spent = host.turns >= (1 if self._rules_size > MAX_RULES else SHARE)
            if host in sent_away or (crowded and share_is_spent) or not self._store.team.is_ours(host.name):
                self._making_way.setdefault(host, sent_away.get(host))
                scheduler.hold(host)
            is_idle = not scheduler.is_due_by(host, now.mono + self._distant)
            if (is_idle or host in self._making_way) and self._may_leave(host):
                record = record_of(host, scheduler.plan(host, now), self._settings, now)
                appointment = self._making_way.pop(host, None)
                leaving.append(record if appointment is None else replace(record, due_at=now.as_utc(appointment)))
                self._remove(host)
            elif self._is_worth_saving(host, now):
                self._saved_at[host] = now.mono
                staying.append(record_of(host, scheduler.plan(host, now), self._settings, now))
        return staying, leaving

    def _is_worth_saving(self, host: Host, now: Now) -> bool:
        """After a kill every host waits a full gap anyway, so a short gap need not be saved each time."""
        if host.health.error or host.health.latency > 1 or self._settings.max_pages_per_host:
            return True
        return now.mono + host.gap_at(now.utc) - self._saved_at.get(host, -math.inf) > SAVE_EVERY

    def _may_leave(self, host: Host) -> bool:
        return not host.is_busy and all(
            len(queue.held) == len(site.queue) and (site.queue or not queue.has_more)
            for site in host.sites.values()
            for queue in [self._queues[site.origin]]
        )

    def _remove(self, host: Host) -> None:
        self._gate.scheduler.remove(host)
        self._saved_at.pop(host, None)
        self._maybe_hungry.discard(host)
        for origin in host.sites:
            self._rules_size -= self._queues.pop(origin, _Queue()).rules_size

    def everyone(self, now: Now) -> list[HostRecord]:
        """The records of all active hosts, for the end of a run."""
        records = []
        for host in self.hosts.values():
            record = record_of(host, host.plan(now), self._settings, now)
            # Its buffers may be empty only because the run has stopped filling them.
            is_unsure = record.due_at is None and not self._may_leave(host)
            records.append(replace(record, due_at=now.utc) if is_unsure else record)
        return records
