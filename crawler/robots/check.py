"""What a robots.txt says to one crawler about some paths, for people to read."""

from collections.abc import Iterable

from msgspec import Struct

from crawler.robots.lines import product_token
from crawler.robots.pace import Pace
from crawler.robots.parse import RobotsTxt


class PathVerdict(Struct, frozen=True):
    path: str
    allowed: bool
    line: int | None  # None where no rule matches
    rule: str | None
    signals: list[str]  # the owner's wishes about use


class Check(Struct, frozen=True):
    agent: str
    group: str | None  # the agent, "*", or None if no group addresses it
    verdicts: list[PathVerdict]
    pace: list[str]
    gap: float  # seconds that the site asks for now
    is_open: bool  # now


def check(robots: RobotsTxt, agent: str, paths: Iterable[str], utc: float) -> Check:
    token, rules, verdicts = product_token(agent), robots.for_agent(agent), []
    for path in paths:
        allowed, line = rules.verdict(path)
        signals = [signal.text for signal in rules.signals(path)]
        verdicts.append(PathVerdict(path, allowed, line.number if line else None, line.text if line else None, signals))
    group = next((name for name in (token, "*") if any(name in each.agents for each in robots.groups)), None)
    return Check(token, group, verdicts, pace_words(rules.pace), rules.pace.gap_at(utc), rules.pace.is_open(utc))


def pace_words(pace: Pace) -> list[str]:
    """Each thing that a robots.txt asks about pace, as it was understood."""
    words = [] if pace.crawl_delay is None else [f"Crawl-delay of {pace.crawl_delay:g} s"]
    for rate in pace.request_rates:
        words.append(f"Request-rate of one in {rate.gap:g} s" + (f", {rate.window} UTC" if rate.window else ""))
    return words + [f"Visit-time {window} UTC" for window in pace.visit_times]
