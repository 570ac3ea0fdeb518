"""Owners' wishes about how their pages are used. The labels are drafts, so they are kept as typed."""

import re
from collections.abc import Iterable

from crawler.model import Mark
from crawler.robots.lines import Field, Line
from crawler.robots.match import Matcher, Rule

# For each purpose, the labels that speak of it, the most specific first.
_LABELS = {
    "search": ("search", "bots", "all"),
    "ai-input": ("ai-input", "ai-use", "ai-output", "ai", "bots", "all"),
    "ai-train": ("ai-train", "train-ai", "train-genai", "ai", "bots", "all"),
}
# The lines are stored with every capture, so a file of nothing else must not multiply.
_MOST_LINES, _LONGEST_LINE = 16, 1000
_PREFERENCE = re.compile(r"(?<![\w/-])([a-z-]+)\s*=\s*(yes|no|y|n)\b")
_NO_AI = re.compile(r"tdm-reservation:\s*1\b|robots: no(?:image)?ai$")


class UsePolicy:
    """The Content-Signal and Content-Usage lines of a robots.txt. A line may start with a path."""

    def __init__(self, extensions: Iterable[Line]) -> None:
        self._lines: dict[tuple[Field, str], list[Line]] = {}
        for line in extensions:
            if line.field in (Field.CONTENT_SIGNAL, Field.CONTENT_USAGE):
                lines = self._lines.setdefault((line.field, _pattern(line)), [])
                if len(lines) < _MOST_LINES and all(line.value != other.value for other in lines):
                    lines.append(line._replace(text=line.text[:_LONGEST_LINE]))
        self._matchers = {
            field: Matcher(
                Rule.parse(pattern, True, lines[0])
                for (its_field, pattern), lines in self._lines.items()
                if its_field is field
            )
            for field in dict.fromkeys(field for field, _ in self._lines)
        }

    def __bool__(self) -> bool:
        return bool(self._lines)

    def lines_for(self, path: str) -> list[Line]:
        """Of each field, the lines with the longest pattern that matches."""
        return [
            line
            for field, matcher in self._matchers.items()
            if (rule := matcher.deciding_rule(path))
            for line in self._lines[field, _pattern(rule.line)]
        ]


def _pattern(line: Line) -> str:
    return line.value.split(maxsplit=1)[0] if line.value.startswith("/") else ""


def refuses(signal: str, purpose: str) -> bool:
    """Whether one signal, such as `Content-Signal: ai-train=no`, rules out a purpose."""
    signal = signal.lower()
    if _NO_AI.match(signal):
        return purpose != "search"
    preferences = dict(_PREFERENCE.findall(signal))
    answers = (preferences[label] for label in _LABELS[purpose] if label in preferences)
    return next(answers, "yes").startswith("n")


def purpose_marks(signals: Iterable[str], purpose: str | None) -> int:
    """A page whose owner refuses our purpose is withheld."""
    return Mark.WITHHELD if purpose and any(refuses(signal, purpose) for signal in signals) else 0
