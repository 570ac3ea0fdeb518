"""The one writer of the database. Each cycle is a transaction that carries all that has happened since the last.

A host's claim commits before its first request, a page's links no later than the page, and its row after its WARC
bytes are synced. Links need no WARC bytes, so a slow disk does not slow a chain of pages.
"""

import asyncio
import logging
import math

from crawler.clock import nap
from crawler.gate.results import UrlResult
from crawler.model import Now
from crawler.run.parts import Parts
from crawler.run.recorder import Batch
from crawler.store import captures, passes, urls
from crawler.store.captures import WarcRow
from crawler.urls import origin_of

REST = 0.03  # seconds between cycles, unless a host is left waiting for one
SYNC_EVERY = 0.1

log = logging.getLogger(__name__)


class Committer:
    """Nobody tells it what has happened. The run's loop calls `look`, and it asks the parts whether there is work."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._store = parts, parts.job.store
        self._looked_ahead_at, self._is_outlook_stale = -math.inf, False
        self._is_closing = self._is_in_cycle = False
        self._work, self._hurry = asyncio.Event(), asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not (self._is_in_cycle or self._parts.recorder.size or self._has_work())

    def look(self) -> None:
        if self._is_in_cycle or self._hurry.is_set():
            return
        if not self._work.is_set() and self._has_work():
            self._work.set()
        if self._is_urgent():
            self._work.set()
            self._hurry.set()

    def close(self) -> None:
        self._is_closing = True
        self._work.set()
        self._hurry.set()

    async def run(self) -> None:
        """Cycle until `close` is called and all is committed."""
        parts = self._parts
        try:
            while not self._is_closing or parts.recorder.size:
                self._is_in_cycle = True
                await self._cycle(parts.clock.now())
                self._is_in_cycle = False
                parts.wake_up.set()
                await self._rest()
        finally:
            await parts.recorder.wait()

    async def _rest(self) -> None:
        self._work.clear()
        self._hurry.clear()
        if not (self._has_work() or (self._is_closing and not self._parts.recorder.size)):
            await nap(self._store.cluster.poll_every, self._work)
        if not (self._is_closing or self._is_urgent()):
            self._work.set()  # spares `look` the question
            await nap(0 if self._is_all_quiet() else REST, self._hurry)

    def _has_work(self) -> bool:
        parts, recorder = self._parts, self._parts.recorder
        if recorder.synced or recorder.can_seal:
            return True
        has_changes = parts.gate.hosts.has_changes or parts.admission.has_work or parts.frontier.has_work
        return not self._is_closing and (
            has_changes or self._is_outlook_stale or self._has_backlog() or self._is_urgent()
        )

    def _is_urgent(self) -> bool:
        """A pause is saved at once, so that it holds even after a kill. For all else, somebody is waiting."""
        parts, synced = self._parts, self._parts.recorder.synced
        return (
            parts.recorder.is_awaited
            or parts.gate.hosts.has_new_pause
            or bool(synced and (synced.robots or not parts.gate.in_flight))
            or self._has_rereads()
            or parts.claims.next_arrival <= parts.clock.now().mono
        )

    def _is_all_quiet(self) -> bool:
        """No request is in flight, being read or planned, so waiting would gather nothing more."""
        return self._parts.gate.is_idle and not (self._parts.pipeline.size or self._parts.gate.hosts.has_plans)

    def _has_backlog(self) -> bool:
        return self._has_seeds() or self._has_rereads() or self._parts.claims.outlook.has_news

    def _has_rereads(self) -> bool:
        return self._parts.claims.outlook.has_rereads and not self._parts.pipeline.is_rereading

    def _has_seeds(self) -> bool:
        """Whether to plant more. While hosts are kept waiting for room in memory, that would only take time."""
        parts, outlook = self._parts, self._parts.claims.outlook
        if not outlook.has_seeds or parts.frontier.wants_only_requisites:
            return False
        return outlook.next_due is None or outlook.next_due > parts.clock.now().utc

    async def _cycle(self, now: Now) -> None:
        parts, store = self._parts, self._store
        recorder, frontier, claims = parts.recorder, parts.frontier, parts.claims
        synced, recorder.is_awaited = recorder.synced, False
        async with store.transaction():
            await claims.follow_events(now)
            await frontier.narrow_if_wanted()
            await claims.save(now)
            if self._has_seeds() and not self._is_closing:
                await frontier.plant_seeds()
            if synced:
                await self._add_rows(synced, now)
            rereads = parts.pipeline.take_rereads()
            queued_again = await frontier.add_links(synced.cookie_targets if synced else [], now)
            await urls.finish_rereads(store, rereads)
            sealed = await recorder.seal() if self._should_seal(synced) else None
            # Along a chain of pages there is a cycle for each, and none of them changes the outlook.
            is_quick = len(parts.gate.hosts) > 0 and now.mono - self._looked_ahead_at < REST
            self._is_outlook_stale = is_quick and not (synced or rereads or self._has_backlog())
            if not self._is_outlook_stale:
                self._looked_ahead_at = now.mono
                await claims.look_ahead(now)
            if not self._is_closing:
                await self._find_more_work(now)
        parts.gate.hosts.activate()
        if synced:
            await self._after_commit(synced)
        for url in queued_again:  # only now, since until its commit the row was held
            frontier.note_more(origin_of(url))
        if sealed:
            recorder.write(sealed).add_done_callback(lambda _: self.look())

    def _should_seal(self, synced: Batch | None) -> bool:
        recorder, feed = self._parts.recorder, self._parts.feed
        # A batch that finished its sync during this cycle has yet to be committed.
        if not (recorder.open and recorder.can_seal) or recorder.synced is not synced:
            return False
        is_last = self._is_closing or (self._is_all_quiet() and not self._parts.frontier.has_work)
        is_awaited = bool(recorder.open.robots) or (feed is not None and not feed.has_room(2 * recorder.size))
        return is_last or is_awaited or recorder.lag > SYNC_EVERY

    async def _add_rows(self, batch: Batch, now: Now) -> None:
        parts, store = self._parts, self._store
        await parts.recorder.wait()
        parts.gate.cookies.save()
        await captures.add(
            store, batch.captures, [WarcRow(each.number, "", each.length) for each in batch.files.values()]
        )
        await captures.renew(store, batch.validators)
        await urls.finish(store, batch.outcomes, depth_matters=parts.frontier.depth_matters)
        await parts.claims.save_robots(batch.robots, now)
        await passes.save_run(store, parts.job.run)

    async def _find_more_work(self, now: Now) -> None:
        parts, store = self._parts, self._store
        if self._has_rereads() and not parts.pipeline.has_rereads:
            parts.pipeline.reread(
                await urls.next_rereads(store), await captures.archive_of(store, parts.job.folder.path)
            )
        if parts.claims.next_arrival <= now.mono:
            await parts.claims.claim(now)
            await parts.claims.look_ahead(now)
        for refused in await parts.frontier.refill():
            log.debug("url %s: %s (%s)", refused.request.url, refused.state, refused.reason)
            parts.pipeline.add(refused)

    async def _after_commit(self, batch: Batch) -> None:
        parts = self._parts
        log.debug("committed %d results", len(batch.results))
        if parts.feed:
            await parts.feed.add(parts.job, batch.pages)
        parts.recorder.committed()
        parts.frontier.committed(result for result, _ in batch.results if isinstance(result, UrlResult))
        parts.claims.robots_committed(batch.robots)
