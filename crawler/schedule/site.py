"""One origin of an active host: its rules, its address and the head of its queue."""

import math
from collections import deque
from dataclasses import dataclass, field

from crawler.model import Robots, Role, State, Task
from crawler.robots import AgentRules, Pace
from crawler.robots.lines import Line
from crawler.robots.signals import refuses
from crawler.schedule.health import STRIKES

_NO_PACE = Pace()


@dataclass(slots=True, eq=False)
class Site:
    robots: Robots
    rules: AgentRules | None = None
    queue: deque[Task] = field(default_factory=deque)
    cleared: Task | None = None  # the last that these rules allowed, so as not to match it again
    errands: dict[str, Robots] = field(default_factory=dict)  # robots.txt redirects that lead here
    addresses: tuple[str, ...] = ()
    addresses_until: float = -math.inf
    is_private: bool = False
    lacks_https: bool = False

    @property
    def origin(self) -> str:
        return self.robots.origin

    @property
    def pace(self) -> Pace:
        return self.rules.pace if self.rules else _NO_PACE

    @property
    def is_aside(self) -> bool:
        return self.robots.failures >= STRIKES

    def address_refusal(self, task: Task) -> tuple[State, str] | None:
        if self.is_private:
            return State.PRIVATE, "a link leads to this private address (--allow-private)"
        if self.lacks_https and task.role & Role.BARE:
            return State.NO_HTTPS, "https is not there, so http is tried"
        return None

    def rule_refusal(self, url: str, purpose: str | None) -> tuple[State, str] | None:
        assert self.rules is not None
        allowed, line = self.rules.verdict(url)
        if line and not allowed:
            return State.DISALLOWED, _quote(line)
        if purpose:
            for signal in self.rules.signals(url):
                if refuses(signal.value, purpose):
                    return State.OPTED_OUT, _quote(signal)
        return None


def _quote(line: Line) -> str:
    return f'robots.txt, line {line.number}: "{line.text[:200]}"'
