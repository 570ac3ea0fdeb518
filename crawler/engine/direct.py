"""The gate with no job behind it: callers ask for single URLs, and wait for their turns."""

import asyncio
import itertools
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from crawler.clock import Clock
from crawler.engine.gate import Gate
from crawler.errors import FetchError
from crawler.fetch.client import Client, Credentials
from crawler.fetch.cookies import Cookies
from crawler.model import HostRecord, Robots, State, Task, Visit
from crawler.robots.cache import is_trusted
from crawler.schedule.host import Host
from crawler.schedule.saving import record_of
from crawler.schedule.site import Site
from crawler.settings import Settings
from crawler.units import MINUTE, show_duration
from crawler.urls import host_of, origin_of


class DirectGate:
    def __init__(self, settings: Settings, clock: Clock, credentials: Credentials) -> None:
        cookies = Cookies(None)
        if settings.cookies:
            cookies.add_file(settings.cookies)
        self._settings, self._clock = settings, clock
        self._client = Client(settings, clock, cookies, credentials, None)
        self.gate = Gate(settings, clock, self._client, self)
        self._ids = itertools.count(1)
        self._visits: dict[int, asyncio.Future[Visit]] = {}
        self._copies: dict[str, list[asyncio.Future[Robots]]] = defaultdict(list)
        self._loop = asyncio.create_task(self._run())

    async def close(self) -> None:
        self._loop.cancel()
        await asyncio.wait([self._loop])
        self._fail_all(FetchError("The client was closed."))
        await self.gate.stop(0)
        await self._client.close()

    async def _run(self) -> None:
        try:
            while True:
                wait = self.gate.dispatch() - self._clock.now().mono
                await self._clock.sleep(min(wait, MINUTE), self.gate.wake_up)
        except Exception as error:
            self._fail_all(error)

    def _fail_all(self, error: Exception) -> None:
        futures: list[asyncio.Future[Any]] = [*self._visits.values(), *itertools.chain(*self._copies.values())]
        for future in futures:
            if not future.done():
                future.set_exception(error)

    async def visit(self, url: str, *, typed: bool) -> Visit:
        """The URL's final outcome, after any retries."""
        host, site = self._place(url, typed=typed)
        task = Task(next(self._ids), url, role=0)
        future: asyncio.Future[Visit] = asyncio.get_running_loop().create_future()
        self._visits[task.id] = future
        site.queue.append(task)
        host.health.error = None  # each caller gets at least one try, also after a long outage
        self._review(host)
        try:
            return await future
        finally:
            del self._visits[task.id]
            if future.cancelled():
                for queued in [each for each in site.queue if each.id == task.id]:
                    site.queue.remove(queued)

    async def robots_copy(self, url: str) -> Robots:
        """The origin's robots.txt, after at most one attempt to fetch it."""
        host, site = self._place(url, typed=True)
        now = self._clock.now().utc
        if is_trusted(site.robots, now, 0) or now < site.robots.ask_at:
            return site.robots
        future = asyncio.get_running_loop().create_future()
        self._copies[site.origin].append(future)
        if not site.robots.redirect:
            site.errands[site.origin] = site.robots
        self._review(host)
        copy: Robots = await future
        return copy

    def _place(self, url: str, *, typed: bool) -> tuple[Host, Site]:
        if self._loop.done():
            raise FetchError("The client was closed.")
        scheduler, name = self.gate.scheduler, host_of(url)
        if name not in scheduler.hosts:
            scheduler.add(Host(HostRecord(name), self._settings, self._clock.now()))
        host = scheduler.hosts[name]
        if typed and not host.typed:
            host.typed = True
            for site in host.sites.values():
                site.is_private = False
        return host, host.site(origin_of(url))

    def has_room(self) -> bool:
        return True

    def may_send(self) -> bool:
        return True

    def skipped(self, host: Host, visit: Visit) -> None:
        if visit.task and (future := self._visits.get(visit.task.id)) and not future.done():
            if visit.state is State.QUEUED:
                host.site(origin_of(visit.task.url)).queue.append(replace(visit.task, tries=visit.tries))
            else:
                future.set_result(visit)
        self._review(host)

    async def visited(self, host: Host, visit: Visit) -> None:
        targets = [self._place(copy.redirect, typed=False)[0] for copy in visit.robots if copy.redirect]
        if visit.robots:
            self.gate.errand_done(host, visit.robots)
        for copy in visit.robots:
            if not copy.redirect:
                self._hand_out(copy)
                targets.append(self._place(f"{copy.origin}/", typed=False)[0])
        self.skipped(host, visit)
        for target in targets:
            self._review(target)

    def _hand_out(self, copy: Robots) -> None:
        for future in self._copies.pop(copy.origin, []):
            if not future.done():
                future.set_result(copy)

    def _review(self, host: Host) -> None:
        """Plan the host's next turn. Callers are told if it is too far off, or if there will be none."""
        now, settings = self._clock.now(), self._settings
        turn = host.plan(now)
        wait = turn.at - now.mono if turn else 0.0
        is_late = wait > settings.patience
        is_cut_off = host.health.error and self.gate.scheduler.outage.has_lasted(settings.max_wait, now.mono)
        for site in list(host.sites.values()):
            if (site.queue or site.errands) and (is_late or is_cut_off or host.health.aside or site.is_aside):
                why = record_of(host, turn, settings, now).why
                self._give_up(site, f"{why}; its turn is in {show_duration(wait)}" if is_late else why)
        host.health.aside = False  # the next caller may try again
        self.gate.scheduler.review(host, now)
        self.gate.wake_up.set()

    def _give_up(self, site: Site, why: str) -> None:
        site.robots = replace(site.robots, failures=0)
        while site.queue:
            task = site.queue.popleft()
            if (future := self._visits.get(task.id)) and not future.done():
                future.set_result(Visit(task, State.FAILED, why))
        while site.errands:
            origin, errand = site.errands.popitem()
            copy = replace(errand, error=why, redirect=None, hops=0)
            self.gate.learn(copy)
            self._hand_out(copy)
            self._give_up(self._place(f"{origin}/", typed=False)[1], why)
