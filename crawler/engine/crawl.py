"""One run of a crawl: start what is due, take in what comes back, and know when to end."""

import asyncio
import math
import shutil
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from crawler.clock import Clock
from crawler.discover.traps import Echoes
from crawler.engine.admission import Admission, LinkChooser
from crawler.engine.digest import Contents, Recipe, digest_not_modified
from crawler.engine.gate import Gate
from crawler.engine.journal import REMEMBERED_PAYLOADS, Batch, Entry
from crawler.engine.opening import OpenJob
from crawler.engine.workers import Digester
from crawler.engine.writer import Writer
from crawler.errors import StoreLostError
from crawler.fetch.client import Client
from crawler.fetch.cookies import Cookies
from crawler.model import Capture, Ending, Mark, Now, Role, State, Visit
from crawler.schedule.health import STRIKES
from crawler.schedule.host import Host, is_page
from crawler.store import captures, hosts, meta, passes
from crawler.store.captures import Archive
from crawler.units import DAY, MINUTE

MAX_LAG = 0.8  # seconds by which commits may fall behind before fetching pauses
GRACE = 2.0  # seconds that requests get to end when a run stops
LONGEST_PASS_WAIT = 7 * DAY  # a host with longer to wait does not keep the others from their next pass
BRISK_GAP = 0.1  # a host with less than this would notice the writer's rest


class PageReader(Protocol):
    def add(self, archive: Archive, pages: list[tuple[Capture, int]]) -> None:
        """Pages have been committed. Each is its good capture, and its depth."""

    def has_room(self, uncommitted: int) -> bool: ...


@dataclass
class Hooks:
    """Where a program that embeds the crawler takes part."""

    choose_link: LinkChooser | None = None
    reader: PageReader | None = None


class Crawl:
    def __init__(self, job: OpenJob, clock: Clock, hooks: Hooks, started: float) -> None:
        settings = job.settings
        self._job, self._settings, self._clock, self._hooks = job, settings, clock, hooks
        self._cookies = Cookies(job.folder.cookies)
        if settings.cookies:
            self._cookies.add_file(settings.cookies)
        self._client = Client(settings, clock, self._cookies, job.credentials, job.spool)
        self._digester = Digester(Recipe.of(settings, job.spool), settings.spare_cores)
        self._admission = Admission(settings, logged_in=job.logged_in, choose=hooks.choose_link)
        self._echoes = Echoes()
        self.gate = Gate(settings, clock, self._client, self)
        self.writer = Writer(job, clock, self.gate, self._admission, self._cookies, self._pass_on)
        self.is_stopping = False
        self._deadline = started + (math.inf if settings.max_time is None else settings.max_time)
        self._disk_checked_at = -math.inf
        self._digesting = 0

    @property
    def is_idle(self) -> bool:
        """Whether nothing will happen until time has passed."""
        return not self.gate.in_flight and self.writer.is_idle

    async def run(self) -> Ending:
        try:
            if ended := await passes.last_end(self._job.store):
                self.gate.scheduler.follow_run(ended, self._clock.now())
            for url, original in await captures.recent(self._job.store, REMEMBERED_PAYLOADS):
                self.writer.journal.originals.put(original.digest, original)
                self._echoes.add(url, original.digest)
            writing = asyncio.create_task(self.writer.run())
            try:
                ending = await self._loop(writing)
                await self.gate.stop(GRACE)
            finally:
                await self.gate.stop(0)
                self.writer.close()
                await writing
            await self._sign_off(ending)
            return ending
        finally:
            await self._digester.close()
            await self._client.close()

    async def _loop(self, writing: asyncio.Task[None]) -> Ending:
        while True:
            if writing.done():
                writing.result()
            if self.gate.in_flight and not self.may_send():  # others are about to take these hosts over
                raise StoreLostError("The database has stopped answering.")
            now = self._clock.now()
            if ending := self._limit_reached(now):
                return ending
            next_turn = self.gate.dispatch()
            if ending := self._nothing_is_due(now):
                return ending
            next_arrival = self.writer.next_arrival
            if next_arrival <= now.mono:
                self.writer.poke(hurry=True)
                next_arrival = math.inf
            wake_at = min(next_turn, next_arrival, self._deadline, now.mono + (1 if self.gate.in_flight else MINUTE))
            await self._clock.sleep(wake_at - self._clock.now().mono, self.gate.wake_up)

    def _limit_reached(self, now: Now) -> Ending | None:
        settings, run, outage = self._settings, self._job.run, self.gate.scheduler.outage
        elsewhere = self.writer.elsewhere
        if self.is_stopping:
            return Ending.STOPPED
        if elsewhere.has_new_orders:
            return Ending.LOST
        if now.mono >= self._deadline:
            return Ending.MAX_TIME
        if settings.max_bytes is not None and run.bytes + elsewhere.bytes >= settings.max_bytes:
            return Ending.MAX_BYTES
        if outage.has_lasted(settings.max_wait, now.mono):
            return Ending.NO_NETWORK
        if (
            settings.max_pages
            and run.pages + elsewhere.pages >= settings.max_pages
            and not self.writer.wants_requisites_only
        ):
            self.writer.wants_requisites_only = True
            self.writer.poke(hurry=True)
        if now.mono - self._disk_checked_at > 0.25:
            self._disk_checked_at = now.mono
            if shutil.disk_usage(self._job.folder.path).free < settings.min_free:
                return Ending.MIN_FREE
        return None

    def _nothing_is_due(self, now: Now) -> Ending | None:
        writer = self.writer
        if writer.window.hosts or not self.is_idle or writer.elsewhere.is_busy:
            return None
        next_due = self._next_due(now)
        if next_due < math.inf and next_due - now.mono <= self._settings.patience:
            return None
        if writer.wants_requisites_only:
            return Ending.MAX_PAGES
        return Ending.DONE if next_due == math.inf else Ending.WAITING

    def _next_due(self, now: Now) -> float:
        return min(self.writer.next_due, now.as_mono(self.writer.elsewhere.next_due))

    def has_room(self) -> bool:
        limit = self._settings.max_pages
        spent = limit and self._job.run.pages + self.writer.elsewhere.pages + self.gate.pages_in_flight >= limit
        if spent and not self.writer.window.has_only_requisites:
            return False
        journal, reader = self.writer.journal, self._hooks.reader
        if reader and not reader.has_room(journal.size + self._digesting):
            return False
        return journal.lag < MAX_LAG and not self._digester.is_swamped and self.may_send()

    def may_send(self) -> bool:
        return self._job.store.team.holds_lease()

    def skipped(self, host: Host, visit: Visit) -> None:
        if visit.task and visit.state is State.NO_HTTPS:
            self._admission.offer_http_instead(visit.task)
        self._record(Entry(host, visit))

    async def visited(self, host: Host, visit: Visit) -> None:
        task, response, run = visit.task, visit.response, self._job.run
        if response is None:
            return self._record(Entry(host, visit))
        run.responses += 1
        run.bytes += response.body.size
        run.pages += bool(task and is_page(task) and visit.state not in (State.QUEUED, State.REDIRECTED))
        is_final = task is not None and visit.state is not State.QUEUED
        self._digesting += 1
        try:
            if visit.state is State.UNCHANGED:
                digest = digest_not_modified(response, self._digester.recipe)
            else:
                role = task.role if task and is_final else 0
                digest = await self._digester.digest(response, role, alone=self.gate.in_flight == 1)
        finally:
            self._digesting -= 1
            response.body.discard()
        if task and is_final:
            visit = _in_light_of(visit, digest.contents)
            is_echo = visit.state is State.FETCHED and self._echoes.add(task.url, digest.digest)
            self._admission.follow(task, digest.contents, sets_cookie=response.sets_cookie, is_echo=is_echo)
        # The body is in its record now, and need not wait in memory for the commit.
        visit = replace(visit, response=replace(response, body=replace(response.body, data=b"", file=None)))
        return self._record(Entry(host, visit, digest))

    def _record(self, entry: Entry) -> None:
        host, visit, _ = entry
        if visit.task or visit.response or visit.robots:
            self.writer.journal.add(entry)
        self.writer.window.touch(host)
        is_starving = bool(visit.robots) or not any(site.queue for site in host.sites.values())
        is_brisk = is_starving and host.gap_at(self._clock.now().utc) < BRISK_GAP
        is_awaited = self._hooks.reader is not None and not self._hooks.reader.has_room(2 * self.writer.journal.size)
        # A pause is saved at once, so that it holds even after a kill.
        self.writer.poke(hurry=is_brisk or host.health.error is not None, sync=bool(visit.robots) or is_awaited)

    async def _pass_on(self, batch: Batch) -> None:
        if not (reader := self._hooks.reader):
            return
        store, tasks = self._job.store, [entry.visit.task for entry in batch.entries if entry.visit.task]
        depths = {
            capture: task.depth
            for task, outcome in zip(tasks, batch.outcomes, strict=True)
            if task.role & Role.PAGE and outcome.state in (State.FETCHED, State.UNCHANGED)
            if (capture := outcome.capture or task.capture)
        }
        known = {capture.id: capture for capture in batch.captures}
        known |= await captures.by_id(store, depths.keys() - known.keys())
        hidden = 0 if self._settings.include_withheld else Mark.WITHHELD
        # The batch has each page's answer. A 304 bears the mark of the capture that it renews, or brings its own.
        withheld = {capture.url for capture in batch.captures if capture.marks & hidden}
        pages = [(known[each], depth) for each, depth in depths.items() if known[each].url not in withheld]
        reader.add(await captures.archive_of(store, self._job.folder.path), pages)

    async def _sign_off(self, ending: Ending) -> None:
        store, run, now = self._job.store, self._job.run, self._clock.now()
        self._cookies.save()
        async with store.transaction():
            await hosts.save(store, self.writer.window.everyone(now), None)
            run.ended_at, run.ending = now.utc, ending
            await passes.save_run(store, run)
            await store.team.bury_dead(now.utc, also=run.id)
            is_hopeless = ending is Ending.WAITING and self._next_due(now) > now.mono + LONGEST_PASS_WAIT
            await passes.settle(store, run.pass_number, now.utc, ran_dry=ending is Ending.DONE or is_hopeless)
            admission = self._admission
            await meta.put(store, "out_of_scope", [admission.out_of_scope, admission.out_of_scope_example])


def _in_light_of(visit: Visit, contents: Contents) -> Visit:
    """What the gate took for a whole answer may turn out otherwise once it is unpacked."""
    if visit.state is State.REDIRECTED and contents.location is None:
        return replace(visit, state=State.FAILED, reason="it redirects to no http or https URL")
    if visit.state is not State.FETCHED or not contents.note:
        return visit
    if contents.is_damaged:
        state = State.QUEUED if visit.tries + 1 < STRIKES else State.FAILED
        return replace(visit, state=state, reason=contents.note, tries=visit.tries + 1)
    return replace(visit, state=State.TOO_LARGE if contents.is_too_large else visit.state, reason=contents.note)
