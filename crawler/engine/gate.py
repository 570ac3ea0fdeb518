"""The gate: the only caller of the HTTP client, and only for turns that the scheduler has granted."""

import asyncio
import math
from collections.abc import Coroutine
from typing import Any, Protocol

from msgspec.structs import replace

from crawler.clock import Clock
from crawler.engine.errands import after_answer, after_failure, borrowed_copy, errand_url
from crawler.fetch.addresses import is_public
from crawler.fetch.client import Client, TurnMissedError
from crawler.model import Failure, Now, Response, Robots, Role, State, Task, Trouble, Visit
from crawler.robots.cache import RulesCache
from crawler.robots.lines import SIZE_LIMIT
from crawler.schedule.answers import Answer, read_answer, retry_after, state_after
from crawler.schedule.health import STRIKES
from crawler.schedule.host import Action, Host, Turn, is_page
from crawler.schedule.scheduler import Scheduler
from crawler.settings import Settings
from crawler.units import MIB, MINUTE
from crawler.urls import host_of, name_of, origin_of

ADDRESS_LIFE = 10 * MINUTE
# Requests started in one round of the event loop. With hundreds, their answers would come back in
# one long round too, during which the writer and the workers would stand idle.
BURST = 64


class Listener(Protocol):
    """Whoever feeds the gate's queues."""

    def has_room(self) -> bool:
        """Whether another turn may start."""

    def may_send(self) -> bool:
        """Asked at the last moment before each request."""

    def skipped(self, host: Host, visit: Visit) -> None:
        """No request was made. A visit with no task only says that the host's plans have changed."""

    async def visited(self, host: Host, visit: Visit) -> None:
        """A visit with `robots` holds its host until those are passed to `Gate.errand_done`."""


class Gate:
    def __init__(self, settings: Settings, clock: Clock, client: Client, listener: Listener) -> None:
        self.scheduler = Scheduler(settings)
        self.wake_up = asyncio.Event()  # set when `dispatch` may have more to do
        self.pages_in_flight = 0
        self.used_copies: list[str] = []  # origins whose robots.txt has now earned a request
        self._settings = settings
        self._clock = clock
        self._client = client
        self._listener = listener
        self._rules = RulesCache(settings.user_agent)
        self._running: set[asyncio.Task[None]] = set()
        self._crash: BaseException | None = None

    @property
    def in_flight(self) -> int:
        return len(self._running)

    def dispatch(self) -> float:
        """Start every turn that is due. Returns when to call again, unless woken sooner."""
        if self._crash:
            raise self._crash
        burst_end = len(self._running) + BURST
        while len(self._running) < self._client.sockets.concurrency and self._listener.has_room():
            if len(self._running) == burst_end:
                asyncio.get_running_loop().call_soon(self.wake_up.set)
                break
            now = self._clock.now()
            turn = self.scheduler.next_turn(now)
            while self.scheduler.postponed:
                self._listener.skipped(self.scheduler.postponed.pop(), Visit())
            if turn is None:
                return self.scheduler.next_time
            if turn.action is Action.SKIP:
                assert turn.refusal
                self._listener.skipped(turn.host, Visit(turn.task, *turn.refusal))
            elif turn.action is Action.LOOK_UP:
                self._start(self._look_up(turn, now))
            elif turn.errand:
                self._start(self._run_errand(turn, turn.errand, now))
            elif turn.task:
                self.pages_in_flight += is_page(turn.task)
                self._start(self._fetch(turn, turn.task, now))
        return math.inf

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            self._crash = self._crash or task.exception()
        self.wake_up.set()

    async def stop(self, grace: float) -> None:
        """Let requests end for `grace` seconds, and drop the rest. Their URLs stay queued."""
        if self._running and grace:
            await asyncio.wait(self._running, timeout=grace)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def learn(self, copy: Robots, *, errand_only: bool = False) -> None:
        """Pass a copy to its origin, and its pending redirect to that target, where they are active."""
        hosts, now = self.scheduler.hosts, self._clock.now()
        if not errand_only and (host := hosts.get(host_of(copy.origin))):
            host.learn(copy, None if copy.text is None else self._rules.parse(copy.text))
            self.scheduler.review(host, now)
        if copy.redirect and (host := hosts.get(host_of(copy.redirect))):
            host.site(origin_of(copy.redirect)).errands[copy.origin] = copy
            self.scheduler.review(host, now)

    def errand_done(self, host: Host, copies: tuple[Robots, ...]) -> None:
        host.is_learning = False
        for site in host.sites.values():
            site.errands.pop(copies[0].origin, None)
        for copy in copies:
            self.learn(copy)
        self.scheduler.review(host, self._clock.now())

    async def _look_up(self, turn: Turn, started: Now) -> None:
        host, site = turn.host, turn.site
        name, resolver = name_of(site.origin), self._client.resolver
        found = await resolver.look_up(name)
        now = self._clock.now()
        if isinstance(found, Failure) and not self._client.proxy_for(site.origin):
            answer = read_answer(None, found)
            self.scheduler.finish(turn, answer, started, now)
            if turn.errand:
                return await self._fail_errand(turn, turn.errand, answer, None)
        else:
            addresses = () if isinstance(found, Failure) else found  # a proxy may know more names
            anywhere = host.typed or self._settings.allow_private or name in resolver.overrides
            site.addresses = addresses if anywhere else tuple(filter(is_public, addresses))
            # A proxy picks among the addresses itself, so there one private address is too many.
            hidden = len(addresses) - len(site.addresses)
            site.is_private = hidden > 0 and (not site.addresses or bool(self._client.proxy_for(site.origin)))
            site.addresses_until = -math.inf if site.is_private else now.mono + ADDRESS_LIFE
            if site.is_private and site.errands and turn.errand:
                answer = Answer("it redirects to a private address", Trouble.NO_NAME)
                return await self._fail_errand(turn, turn.errand, answer, None)
        host.is_learning = False
        self.scheduler.review(host, now)
        return await self._listener.visited(host, Visit())

    async def _send(
        self, turn: Turn, started: Now, url: str, headers: dict[str, str], limit: int | None = None
    ) -> tuple[Response | None, Answer | None, bool]:
        """Returns the response, its meaning (None if the turn was missed) and whether it is a strike."""

        def may_send(now: Now) -> bool:
            is_paused = now.mono < turn.host.health.paused_until  # by an answer in another lane
            return not is_paused and turn.site.pace.is_open(now.utc) and self._listener.may_send()

        def on_head(status: int, fields: dict[str, str]) -> None:
            """A pause takes hold, and is saved, without waiting for a body that may be slow."""
            if "retry-after" in fields and (pause := retry_after(status, fields, started.utc)):
                turn.host.health.pause(pause, f"HTTP {status} with Retry-After", self._clock.now().mono)
                self._listener.skipped(turn.host, Visit())

        response, answer = None, None
        try:
            response, failure = await self._client.get(url, turn.site.addresses, may_send, on_head, headers, limit)
            answer = read_answer(response, failure)
            if response is None:  # the name may have moved
                turn.site.addresses_until = -math.inf
        except TurnMissedError:
            pass
        finally:
            is_strike = self.scheduler.finish(turn, answer, started, self._clock.now())
        return response, answer, is_strike

    async def _fetch(self, turn: Turn, task: Task, started: Now) -> None:
        host, site = turn.host, turn.site
        if site.robots.unused and task.id:
            site.robots = replace(site.robots, unused=False)
            self.used_copies.append(site.origin)
        signals = tuple(line.text for line in site.rules.signals(task.url)) if site.rules else ()
        conditions = {"If-None-Match": task.etag, "If-Modified-Since": task.last_modified}
        headers = {name: value for name, value in conditions.items() if value}
        try:
            response, answer, is_strike = await self._send(turn, started, task.url, headers)
        finally:
            self.pages_in_flight -= is_page(task)
        if answer is None:
            site.queue.extendleft([task] if task.id else [])
            visit = Visit()
        elif answer.error is None and response:
            state, reason = state_after(response, conditional=bool(headers))
            visit = Visit(task, state, reason, task.tries, response, signals=signals)
            host.pages += is_page(task) and state is not State.REDIRECTED
            if response.body.size < MIB and not response.truncated:
                host.good_url = task.url
        else:
            tries = task.tries + _URL_STRIKES.get(answer.trouble, 0) * is_strike
            given_up = is_strike and tries > task.tries and host.health.blames_url(tries)
            visit = Visit(task, State.FAILED if given_up else State.QUEUED, answer.error, tries, response)
        self.scheduler.review(host, self._clock.now())
        self.wake_up.set()
        await self._listener.visited(host, visit if task.id else Visit(response=response))

    async def _run_errand(self, turn: Turn, errand: Robots, started: Now) -> None:
        if copy := borrowed_copy(errand, turn.site.robots, started.utc):
            self.scheduler.finish(turn, None, started, started)
            return await self._listener.visited(turn.host, Visit(robots=(copy,)))
        response, answer, is_strike = await self._send(turn, started, errand_url(errand), {}, SIZE_LIMIT + 1)
        if answer is None:
            return await self._listener.visited(turn.host, Visit(robots=(errand,)))
        if response and answer.error is None:
            result = after_answer(errand, turn.site.robots, response, self._clock.now().utc)
            if not isinstance(result, str):
                return await self._listener.visited(turn.host, Visit(response=response, robots=result))
            answer = Answer(result)
        elif is_strike:  # the host has used up its free pauses, so this one counts against the origin too
            answer = replace(answer, retry_after=None)
        return await self._fail_errand(turn, errand, answer, response)

    async def _fail_errand(self, turn: Turn, errand: Robots, answer: Answer, response: Response | None) -> None:
        site, now = turn.site, self._clock.now()
        excused = self.scheduler.outage.since is not None
        never_connected = turn.action is Action.ROBOTS and response is None and errand.text is None
        if never_connected and not errand.redirect and not excused:
            site.lacks_https = any(task.role & Role.BARE for task in site.queue)
        copy = after_failure(errand, answer, now.utc, excused=excused, forever=self._settings.max_wait == math.inf)
        await self._listener.visited(turn.host, Visit(response=response, robots=(copy,)))


# Failing to connect says nothing about a URL. A trickle takes so long that it gets one more try only.
_URL_STRIKES = {None: 1, Trouble.BROKEN: 1, Trouble.TOO_SLOW: STRIKES // 2}
