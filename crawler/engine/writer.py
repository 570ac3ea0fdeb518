"""The one writer. Each cycle is a transaction that carries all that has happened since the last.

Links are committed as soon as they are found, and a page's outcome once its WARC bytes are synced.
So no link is ever later than the page it came from, and a slow disk does not slow a chain of pages.
"""

import asyncio
import math
from collections.abc import Callable

from crawler.clock import Clock, nap
from crawler.engine.admission import Admission
from crawler.engine.digest import Recipe, read_contents
from crawler.engine.gate import Gate
from crawler.engine.journal import Batch, Entry, Journal
from crawler.engine.opening import OpenJob
from crawler.engine.window import Window
from crawler.fetch.cookies import Cookies
from crawler.model import Now, Role, State
from crawler.store import captures, hosts, meta, passes, seeds, urls
from crawler.store.captures import ALL_WARCS, Archive, WarcRow
from crawler.urls import host_of, origin_of

REST = 0.03  # seconds between cycles, unless a host is left waiting for one
SYNC_EVERY = 0.1
IDLE_CHECK = 2.0  # seconds between looks for news from other processes
SEEDS_AT_ONCE = 2000
REREADS_AT_ONCE = 100


class Writer:
    def __init__(
        self,
        job: OpenJob,
        clock: Clock,
        gate: Gate,
        admission: Admission,
        cookies: Cookies,
        on_commit: Callable[[Batch], None],
    ) -> None:
        self.window = Window(job.settings, gate, admission, job.run.id)
        self.journal = Journal(job.folder, job.settings, job.run, clock)
        self.next_due = -math.inf  # UTC, of the hosts outside the window
        self.wants_requisites_only = False
        self.clock_jump = 0.0
        self._job, self._store, self._clock = job, job.store, clock
        self._gate, self._admission, self._cookies, self._on_commit = gate, admission, cookies, on_commit
        self._depth_matters = job.settings.max_depth is not None
        self._planted = job.planted
        self._has_seeds = self._has_rereads = self._has_news = True
        self._outages_seen = 0
        self._closing = self._must_sync = False
        self._is_awake = True
        self._work, self._hurry = asyncio.Event(), asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not (self._is_awake or self._work.is_set() or self._has_work) and self.journal.is_empty

    @property
    def _has_work(self) -> bool:
        has_backlog = self._has_seeds or self._has_rereads or self._has_news
        return has_backlog or self._admission.has_work or self.window.has_work or self.journal.can_seal

    @property
    def next_arrival(self) -> float:
        """When, in UTC, a host is to enter the window."""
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
                    await nap(IDLE_CHECK, self._work)
                self._is_awake = True
                if not self._hurry.is_set():
                    await nap(0 if self._closing else REST, self._hurry)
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
            if not self._closing:
                await self._plant_seeds()
                await self._reread()
            await self._add_links(now)
            if synced:
                await self._commit(synced, now)
            sealed = await self.journal.seal(store) if self._should_seal(synced) else None
            await self._look_ahead()
            if not self._closing:
                await self._feed(now)
        if synced:
            self.journal.committed()
            for entry in synced.entries:
                self.window.committed(entry.host, entry.visit)
                if url := _cookie_return(entry):
                    self.window.has_more(origin_of(url))
            self._on_commit(synced)
        if sealed:
            is_awaited = any(entry.visit.robots for entry in sealed.entries)
            self.journal.write(sealed, lambda: self.poke(hurry=is_awaited or self._closing))

    def _should_seal(self, synced: Batch | None) -> bool:
        # A batch that finished its sync during this cycle has yet to be committed.
        if not self.journal.can_seal or (not synced and self.journal.synced()):
            return False
        is_time = self._must_sync or self._closing or self.journal.lag > SYNC_EVERY
        self._must_sync = False
        return is_time

    async def _follow_events(self, now: Now) -> None:
        jump, self.clock_jump = self.clock_jump, 0.0
        if jump:
            await hosts.shift_clocks(self._store, jump)
        if jump or self._outages_seen != self._gate.scheduler.outages_ended:
            self._outages_seen = self._gate.scheduler.outages_ended
            await self._save_hosts(now)
            await hosts.revive(self._store, now.utc)
        if self.wants_requisites_only and not self.window.has_only_requisites:
            self.window.keep_only_requisites()
            await hosts.keep_only_requisites(self._store, urls.REQUISITE_RANK)
        if self._has_news:
            news = await self._store.take_news(self._job.run.id)
            for copy in news:
                self._gate.learn(copy)
                self.window.note_rules(copy)
                self.window.has_more(copy.origin)
            await hosts.wake(self._store, {host_of(copy.origin) for copy in news} - self.window.hosts.keys(), now.utc)

    async def _save_hosts(self, now: Now) -> None:
        staying, leaving = self.window.sort_out(now, others_are_due=self.next_due <= now.utc)
        used, self._gate.used_copies = self._gate.used_copies, []
        await hosts.mark_used(self._store, used)
        await hosts.save(self._store, staying, self._job.run.id)
        await hosts.save(self._store, leaving, None)

    async def _plant_seeds(self) -> None:
        """Seeds join the frontier a few at a time, so that a long list starts fetching early."""
        if not self._has_seeds:
            return
        rows = [] if self.wants_requisites_only else await seeds.after(self._store, self._planted, SEEDS_AT_ONCE)
        self._has_seeds = len(rows) == SEEDS_AT_ONCE
        for self._planted, url, bare in rows:
            self._admission.offer_seed(url, bare=bare)
        await meta.put(self._store, "planted", self._planted)

    async def _reread(self) -> None:
        if not self._has_rereads or not (found := await urls.take_rereads(self._store, REREADS_AT_ONCE)):
            return
        archive = Archive(self._job.folder.path, await self._store.fetch(WarcRow, ALL_WARCS))
        recipe = Recipe.of(self._job.settings, None)
        for task, capture in found:
            stored = archive.open(capture)
            contents = read_contents(task.url, capture.status, stored.headers, stored.payload, task.role, recipe)
            self._admission.follow(task, contents)
            await asyncio.sleep(0)
        self._hurry.set()

    async def _add_links(self, now: Now) -> None:
        links = await self._admission.judge(self._store)
        queued = {link.origin for link in links if link.state is State.QUEUED}
        active = {origin for origin in queued if self.window.has_more(origin)}
        await hosts.add_origins(self._store, dict.fromkeys(each.origin for each in links if each.origin not in active))
        inactive = (host_of(link.origin) for link in links if link.origin not in active and link.state is State.QUEUED)
        await hosts.wake(self._store, dict.fromkeys(inactive), now.utc)
        await urls.add(self._store, links, depth_matters=self._depth_matters)

    async def _commit(self, batch: Batch, now: Now) -> None:
        store, run = self._store, self._job.run
        self._cookies.save()
        await captures.add(store, batch.captures, batch.lengths())
        await urls.finish(store, batch.outcomes, run.pass_number, depth_matters=self._depth_matters)
        copies = {copy.origin: copy for entry in batch.entries for copy in entry.visit.robots}
        await hosts.save_robots(store, list(copies.values()))
        returns = [url for entry in batch.entries if (url := _cookie_return(entry))]
        await urls.return_to(store, returns)
        concerned = [*returns, *(copy.redirect or copy.origin for copy in copies.values())]
        await hosts.wake(store, {host_of(url) for url in concerned} - self.window.hosts.keys(), now.utc)
        await passes.save_run(store, run)

    async def _look_ahead(self) -> None:
        outlook = await hosts.outlook(self._store)
        self._has_rereads, self._has_news = outlook.has_rereads, outlook.has_news
        self.next_due = math.inf if outlook.next_due is None else outlook.next_due

    async def _feed(self, now: Now) -> None:
        if self.next_arrival <= now.utc:
            await self.window.let_in(self._store, now)
            await self._look_ahead()
        for host, visit in await self.window.refill(self._store, now):
            self.journal.add(Entry(host, visit))


def _cookie_return(entry: Entry) -> str | None:
    """The target of a redirect on a route that has set a cookie."""
    task, response = entry.visit.task, entry.visit.response
    if task and response and entry.digest and (task.role & Role.COOKIE or response.sets_cookie):
        return entry.digest.contents.location
    return None
