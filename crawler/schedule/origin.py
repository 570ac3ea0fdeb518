"""One origin of an active host: its rules, its address and the head of its queue."""

import math
from collections import deque
from dataclasses import dataclass, field

from crawler.model import Request, Robots, Role, State
from crawler.robots import AgentRules, Pace
from crawler.robots.lines import Line
from crawler.robots.signals import refuses
from crawler.schedule.health import STRIKES

_NO_PACE = Pace()


@dataclass(slots=True, eq=False)
class Origin:
    robots: Robots
    rules: AgentRules | None = None
    queue: deque[Request] = field(default_factory=deque)
    cleared: Request | None = None  # the last that these rules allowed, so as not to match it again
    hops: dict[str, Robots] = field(default_factory=dict)  # the copies whose redirects lead here, by their origin
    addresses: tuple[str, ...] = ()
    addresses_until: float = -math.inf
    is_private: bool = False
    lacks_https: bool = False

    @property
    def name(self) -> str:
        return self.robots.origin

    @property
    def pace(self) -> Pace:
        return self.rules.pace if self.rules else _NO_PACE

    @property
    def is_aside(self) -> bool:
        return self.robots.failures >= STRIKES

    def signals_for(self, url: str) -> tuple[str, ...]:
        return tuple(line.text for line in self.rules.signals(url)) if self.rules else ()

    def address_refusal(self, request: Request) -> tuple[State, str] | None:
        if self.is_private:
            return State.PRIVATE, "a link leads to this private address (--allow-private)"
        if self.lacks_https and self.rules is None and request.role & Role.BARE:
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
