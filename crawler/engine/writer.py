"""The one writer. Each cycle is a transaction that carries all that has happened since the last.

Links are committed as soon as they are found, and a page's outcome once its WARC bytes are synced.
So no link is ever later than the page it came from, and a slow disk does not slow a chain of pages.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable

from crawler.clock import Clock, nap
from crawler.engine.admission import Admission
from crawler.engine.gate import Gate
from crawler.engine.intake import Intake
from crawler.engine.journal import Batch, Entry, Journal
from crawler.engine.opening import OpenJob
from crawler.engine.window import Window
from crawler.fetch.cookies import Cookies
from crawler.model import Now
from crawler.store import captures, hosts, passes, urls
from crawler.store.team import Elsewhere
from crawler.urls import origin_of

REST = 0.03  # seconds between cycles, unless a host is left waiting for one
SYNC_EVERY = 0.1
CLOCK_JUMP = 2.0  # seconds by which the two clocks must part to be taken for a jump


class Writer:
    def __init__(
        self,
        job: OpenJob,
        clock: Clock,
        gate: Gate,
        admission: Admission,
        cookies: Cookies,
        on_commit: Callable[[Batch], Awaitable[None]],
    ) -> None:
        self.window = Window(job, gate, admission)
        self.journal = Journal(job.folder, job.settings, job.run, clock)
        self.next_due = -math.inf  # monotonic, of our hosts outside the window
        self.elsewhere = Elsewhere()
        self.wants_requisites_only = False
        self._job, self._store, self._clock = job, job.store, clock
        self._gate, self._admission, self._cookies, self._on_commit = gate, admission, cookies, on_commit
        self._intake = Intake(job, admission, self.window)
        self._outlook = hosts.Outlook(None, has_seeds=True, has_rereads=False, has_news=False)
        self._looked_at, self._is_outlook_stale = -math.inf, False
        self._last_cycle = clock.now()
        self._outages_seen = 0
        self._closing = self._must_sync = False
        self._is_awake = True
        self._work, self._hurry = asyncio.Event(), asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not (self._is_awake or self._work.is_set() or self._has_work) and self.journal.is_empty

    @property
    def _has_work(self) -> bool:
        is_behind = self._has_backlog or self._is_outlook_stale
        return is_behind or self._admission.has_work or self.window.has_work or self.journal.can_seal

    @property
    def _is_all_quiet(self) -> bool:
        """No request is in flight or planned, so waiting would gather nothing more."""
        return not self._gate.in_flight and self._gate.scheduler.next_time == math.inf

    @property
    def _has_backlog(self) -> bool:
        return self._has_seeds or self._outlook.has_rereads or self._outlook.has_news

    @property
    def _has_seeds(self) -> bool:
        """Whether to plant more. While hosts are kept waiting for the window, that would only take time."""
        has_line = self._outlook.next_due is not None and self._outlook.next_due <= self._last_cycle.utc
        return self._outlook.has_seeds and not has_line and not self.wants_requisites_only

    @property
    def next_arrival(self) -> float:
        """When a host is to enter the window."""
        return self.next_due - self.window.horizon if self.window.room else math.inf

    def poke(self, *, hurry: bool = False, sync: bool = False) -> None:
        self._work.set()
        self._must_sync |= sync
        if hurry:
            self._hurry.set()

    async def run(self) -> None:
        """Cycle until `close` is called and all is committed."""
        try:
            while not (self._closing and self.journal.is_empty):
                self._work.clear()
                self._hurry.clear()
                await self._cycle()
                self._is_awake = False
                self._gate.wake_up.set()
                if not self._has_work:
                    await nap(self._store.team.poll_every, self._work)
                    self._is_awake = True
                if not self._hurry.is_set() and not self._outlook.has_rereads:
                    await asyncio.sleep(0)  # the request that woke us may be the last, and is about to end
                    await nap(0 if self._closing or self._is_all_quiet else REST, self._hurry)
                self._is_awake = True
        finally:
            await self.journal.wait()
            self._gate.wake_up.set()

    def close(self) -> None:
        self._closing = True
        self.poke(hurry=True, sync=True)

    async def _cycle(self) -> None:
        store, now, synced = self._store, self._clock.now(), self.journal.synced()
        async with store.transaction():
            await self._follow_events(now)
            await self._save_hosts(now)
            if self._has_seeds and not self._closing:
                await self._intake.plant_seeds()
            if self._outlook.has_rereads and not self._closing:
                await self._intake.reread()
            if synced:
                await self._commit(synced, now)
            returns = await self._intake.add_links(synced.cookie_returns() if synced else [], now)
            sealed = await self.journal.seal(store) if self._should_seal(synced) else None
            # Along a chain of pages there is a cycle for each, and none of them changes the outlook.
            is_quick = self.window.hosts and now.mono - self._looked_at < REST
            self._is_outlook_stale = bool(is_quick) and not (synced or self._has_backlog)
            if not self._is_outlook_stale:
                await self._look_ahead(now)
            if not self._closing:
                await self._feed(now)
        self.window.welcome(now)
        if synced:
            await self._on_commit(synced)
            self.journal.committed()
            for host, visit, _ in synced.entries:
                self.window.committed(host, visit)
        for url in returns:  # only now, since until its commit the row was held
            self.window.has_more(origin_of(url))
        if sealed:
            is_awaited = any(entry.visit.robots for entry in sealed.entries) or not self._gate.in_flight
            self.journal.write(sealed, lambda: self.poke(hurry=is_awaited))

    def _should_seal(self, synced: Batch | None) -> bool:
        # A batch that finished its sync during this cycle has yet to be committed.
        if not self.journal.can_seal or (not synced and self.journal.synced()):
            return False
        is_last = self._closing or (self._is_all_quiet and not self.window.has_work)
        is_time = self._must_sync or is_last or self.journal.lag > SYNC_EVERY
        self._must_sync = False
        return is_time

    async def _follow_events(self, now: Now) -> None:
        store, scheduler = self._store, self._gate.scheduler
        jump, self._last_cycle = now.utc - self._last_cycle.as_utc(now.mono), now
        if has_jumped := abs(jump) > CLOCK_JUMP:  # the machine has slept, or its time was set
            await hosts.shift_clocks(store, jump)
            self.window.review_all(now)
        if has_jumped or self._outages_seen != scheduler.outages_ended:
            self._outages_seen = scheduler.outages_ended
            await self._save_hosts(now)
            await hosts.revive(store, now.utc)
        if await store.team.rebalance(now.utc):
            self._cookies.forget()
            self._admission.forget_domains()
            self.window.review_all(now)
        scheduler.workers = store.team.size
        if self.wants_requisites_only and not self.window.has_only_requisites:
            self.window.keep_only_requisites()
            await hosts.keep_only_requisites(store, urls.REQUISITE_RANK)
        if self._outlook.has_news:
            news = await hosts.take_news(store)
            for copy in news:
                self._gate.learn(copy)
                self.window.note_rules(copy)
                self.window.has_more(copy.origin)
            await self._intake.wake([copy.redirect or copy.origin for copy in news], now)

    async def _save_hosts(self, now: Now) -> None:
        staying, leaving = self.window.sort_out(now, others_are_due=self.next_due <= now.mono)
        used, self._gate.used_copies = self._gate.used_copies, []
        await hosts.mark_used(self._store, used)
        await hosts.save(self._store, staying, self._job.run.id)
        await hosts.save(self._store, leaving, None)

    async def _commit(self, batch: Batch, now: Now) -> None:
        store, run = self._store, self._job.run
        self._cookies.save()
        await captures.add(store, batch.captures, batch.lengths())
        await urls.finish(store, batch.outcomes, run.pass_number, depth_matters=self._intake.depth_matters)
        copies = list({copy.origin: copy for entry in batch.entries for copy in entry.visit.robots}.values())
        await hosts.save_robots(store, copies)
        await self._intake.wake([copy.redirect or copy.origin for copy in copies], now)
        await passes.save_run(store, run)

    async def _look_ahead(self, now: Now) -> None:
        self._outlook, self._looked_at = await hosts.outlook(self._store), now.mono
        self.next_due = math.inf if self._outlook.next_due is None else now.as_mono(self._outlook.next_due)
        self.elsewhere = await self._store.team.elsewhere(self._job.run.session, in_detail=not self.window.hosts)

    async def _feed(self, now: Now) -> None:
        if self.next_arrival <= now.mono:
            await self.window.let_in(now)
            await self._look_ahead(now)
        for host, visit in await self.window.refill(now):
            self.journal.add(Entry(host, visit))
        self._gate.wake_up.set()  # new links need not wait for their commit
