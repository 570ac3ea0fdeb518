"""Group the lines of a robots.txt, and pick out those that address one crawler."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from crawler.robots.lines import Field, Line, decode, product_token, read_lines
from crawler.robots.match import Matcher, Rule
from crawler.robots.pace import Pace, Rate
from crawler.robots.signals import UsePolicy
from crawler.robots.windows import Window

_TARGET = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*)?([^#]*)")


class Verdict(NamedTuple):
    allowed: bool
    line: Line | None  # None where no rule matches


@dataclass
class Group:
    """A run of User-agent lines, and what follows up to the next run."""

    agents: dict[str, int] = field(default_factory=dict)  # the line on which each is first named
    rules: list[Line] = field(default_factory=list)
    extensions: list[Line] = field(default_factory=list)


class AgentRules:
    """What one robots.txt says to one crawler."""

    def __init__(self, rules: Iterable[Line], extensions: list[Line], sitemaps: tuple[str, ...]) -> None:
        self._matcher = Matcher(
            Rule.parse(line.value, line.field is Field.ALLOW, line)
            for line in rules
            if line.value.startswith(("/", "*"))
        )
        self.pace = Pace.parse(extensions)
        self.use_policy = UsePolicy(extensions)
        self.sitemaps = sitemaps

    def verdict(self, url: str) -> Verdict:
        """Whether a URL, or a path, may be fetched, and the line that says so."""
        path = _path(url)
        rule = None if path == "/robots.txt" else self._matcher.deciding_rule(path)
        return Verdict(rule.allows, rule.line) if rule else Verdict(True, None)

    def allows(self, url: str) -> bool:
        return self.verdict(url).allowed

    def signals(self, url: str) -> list[Line]:
        """The Content-Signal and Content-Usage lines that hold for a URL."""
        return self.use_policy.lines_for(_path(url)) if self.use_policy else []

    @property
    def crawl_delay(self) -> float | None:
        return self.pace.crawl_delay

    @property
    def request_rates(self) -> tuple[Rate, ...]:
        return self.pace.request_rates

    @property
    def visit_times(self) -> tuple[Window, ...]:
        return self.pace.visit_times


class RobotsTxt:
    """A parsed robots.txt.

    >>> RobotsTxt.parse(b"User-agent: *\\nDisallow: /private").for_agent("ourbot").allows("/private/a")
    False
    """

    def __init__(self, text: str) -> None:
        self.groups: list[Group] = []
        sitemaps = []
        for line in read_lines(text):
            if line.field is Field.SITEMAP:
                sitemaps.append(line.value)
            elif line.field is Field.USER_AGENT:
                # Only Allow and Disallow end a run of User-agent lines.
                if not self.groups or self.groups[-1].rules:
                    self.groups.append(Group())
                self.groups[-1].agents.setdefault(product_token(line.value), line.number)
            elif line.field and self.groups:
                group = self.groups[-1]
                is_rule = line.field in (Field.ALLOW, Field.DISALLOW)
                (group.rules if is_rule else group.extensions).append(line)
        self.sitemaps = tuple(dict.fromkeys(filter(None, sitemaps)))

    @classmethod
    def parse(cls, data: bytes) -> Self:
        return cls(decode(data))

    def for_agent(self, name: str) -> AgentRules:
        """The rules for a product token or a whole User-Agent. `*` is only the fallback."""
        token = product_token(name)
        if not token or not any(token in group.agents for group in self.groups):
            token = "*"
        ours = [group for group in self.groups if token in group.agents]
        return AgentRules(
            rules=[line for group in ours for line in group.rules],
            # A pacing line belongs only to the agents above it.
            extensions=[line for g in ours for line in g.extensions if line.number > g.agents[token]],
            sitemaps=self.sitemaps,
        )


def _path(url: str) -> str:
    match = _TARGET.match(url)
    path = match[1] if match else ""
    return path if path.startswith("/") else f"/{path}"
