"""A host's clock, and the choice of its next turn.

Invariant: no request starts before the gap has passed since the end of the last one in its lane,
during a pause, outside its origin's visit window, or without a trusted robots.txt that allows it.
"""

import math
from enum import Enum, auto

from msgspec import Struct

from crawler.model import HostRecord, Now, Robots, Role, State, Task
from crawler.robots import AgentRules, Pace
from crawler.robots.cache import is_trusted
from crawler.schedule.health import Health
from crawler.schedule.lanes import Lanes
from crawler.schedule.site import Site
from crawler.settings import Settings
from crawler.units import DAY
from crawler.urls import domain_of, origin_of

_OVER = State.OVER_LIMIT, "its host had reached --max-pages-per-host"


class Action(Enum):
    ROBOTS = auto()
    FETCH = auto()
    SKIP = auto()  # a URL leaves the queue with no request
    LOOK_UP = auto()


class Turn(Struct, frozen=True):
    action: Action
    at: float  # monotonic
    host: "Host"
    site: Site
    task: Task | None = None
    errand: Robots | None = None  # the copy that a request for robots.txt is for
    refusal: tuple[State, str] | None = None


class Host:
    def __init__(self, record: HostRecord, settings: Settings, now: Now, *, typed: bool = False) -> None:
        self.name = record.host
        self.domain = domain_of(record.host)
        self.typed = typed  # by the user, so it may have any address
        self.sites: dict[str, Site] = {}
        self.lanes = Lanes(settings.per_host, min(now.as_mono(record.last_end), now.mono))
        self.health = Health(
            record.latency,
            now.as_mono(record.paused_until),
            record.failures,
            record.pauses,
            record.error,
            record.aside,
        )
        self.pages = record.pages
        self.good_url = record.good_url
        self.is_learning = False  # an address or a robots.txt is on its way, and may change the rules
        self.turns = 0
        self._settings = settings
        self._paces: list[Pace] = []  # of the origins that set a rate
        self._keeps_hours = False  # some rule depends on the time of day

    def site(self, origin: str) -> Site:
        if origin not in self.sites:
            self.sites[origin] = Site(Robots(origin))
        return self.sites[origin]

    def learn(self, robots: Robots, rules: AgentRules | None) -> None:
        site = self.site(robots.origin)
        site.robots, site.rules, site.cleared = robots, rules, None
        self._paces = [each.pace for each in self.sites.values() if each.pace.sets_rate]
        self._keeps_hours = any(each.pace.next_change(0) < math.inf for each in self.sites.values())

    @property
    def is_busy(self) -> bool:
        return self.is_learning or self.lanes.busy > 0

    def gap_at(self, utc: float) -> float:
        gap = self._settings.delay and max(self._settings.delay, self.health.latency)
        for pace in self._paces:
            gap = max(gap, pace.gap_at(utc))
        return gap

    def plan(self, now: Now, *, probe: bool = False) -> Turn | None:
        """The next thing to do, or None until a request ends or more URLs come."""
        width = 1 if self._paces or self.health.error else self._settings.per_host
        if self.is_learning or self.lanes.busy >= width:
            return None
        turn = None
        for site in self.sites.values():
            other = self._plan_site(site, now, self.lanes.rested_since(width))
            if other and (turn is None or _urgency(other) < _urgency(turn)):
                turn = other
        if turn and (probe or self.health.is_on_last_strike) and turn.action is Action.FETCH:
            return self._as_probe(turn)
        return turn

    def _plan_site(self, site: Site, now: Now, rested_since: float) -> Turn | None:
        task = site.queue[0] if site.queue else None
        if task and (refusal := site.address_refusal(task)):
            return Turn(Action.SKIP, now.mono, self, site, task, refusal=refusal)
        if self._pages_left(task) <= self.lanes.busy:
            # A page in flight may yet turn out to be a redirect, which does not count.
            return None if self.lanes.busy else Turn(Action.SKIP, now.mono, self, site, task, refusal=_OVER)
        # Another host may depend on an errand, so being set aside does not stop it.
        if not site.errands and (task is None or self.health.aside):
            return None
        at = self._earliest(site, now, rested_since, max(now.mono, self.health.paused_until))
        if site.errands:
            return Turn(Action.ROBOTS, at, self, site, errand=next(iter(site.errands.values())))
        if task is None or site.is_aside:
            return None
        utc = now.as_utc(at)
        if is_trusted(site.robots, utc, self.gap_at(utc)):
            # These rules will still hold at the URL's turn, so a refusal need not wait for it.
            if task is not site.cleared and (refusal := site.rule_refusal(task.url, self._settings.purpose)):
                return Turn(Action.SKIP, now.mono, self, site, task, refusal=refusal)
            site.cleared = task
            return Turn(Action.FETCH, at, self, site, task)
        if site.robots.redirect:
            return None
        at = self._earliest(site, now, rested_since, max(at, now.as_mono(site.robots.ask_at)))
        return Turn(Action.ROBOTS, at, self, site, errand=site.robots)

    def _earliest(self, site: Site, now: Now, rested_since: float, at: float) -> float:
        """The first moment from `at` with the window open and the gap then in force over."""
        if not self._keeps_hours:
            return max(at, rested_since + self.gap_at(now.utc))
        give_up = at + 2 * DAY  # the days repeat, so whoever waits longer plans again
        while at < give_up:
            utc = now.as_utc(at)
            ready = rested_since + self.gap_at(utc) if site.pace.is_open(utc) else math.inf
            if ready <= at:
                break
            change = min([pace.next_change(utc) for pace in (site.pace, *self._paces)])
            at = min(ready, now.as_mono(change) + 0.001)  # the margin outweighs rounding
        return at

    def _pages_left(self, task: Task | None) -> float:
        limit = self._settings.max_pages_per_host
        return limit - self.pages if limit and task and is_page(task) else math.inf

    def _as_probe(self, turn: Turn) -> Turn:
        """Asking again for a URL that worked tells a failing host from a few broken pages."""
        url, site = self.good_url, turn.site
        if url and origin_of(url) == site.origin and not site.rule_refusal(url, self._settings.purpose):
            return Turn(Action.FETCH, turn.at, self, site, Task(0, url, role=0))
        return turn


def is_page(task: Task) -> bool:
    """Whether the page limits apply to it."""
    return task.role & (Role.PAGE | Role.REQUISITE) == Role.PAGE


def _urgency(turn: Turn) -> tuple[float, bool]:
    # An unread robots.txt may slow the whole host, so it goes first. Otherwise origins take turns.
    return turn.at, not (turn.errand and turn.errand.error is None)
