"""Find the Allow or Disallow rule that decides a path (RFC 9309, section 2.2.2)."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from crawler.robots.lines import Line

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_NOT_PLAIN = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~:/?@!&()+,;=]")
_GRAM = 4  # wildcard rules are indexed by a run of this many of their characters
_FEW = 16  # up to this many are simply tried in turn


def canonical(text: str) -> str:
    """One spelling for all the ways to escape a path. `*` and `$` come out escaped, so literal."""
    return _NOT_PLAIN.sub(_respell, text)


def _respell(match: re.Match[str]) -> str:
    if len(match[0]) == 1:
        return quote(match[0], safe="", errors="replace")
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


class Rule(NamedTuple):
    """Rules compare by precedence: the longest wins, and Allow wins a tie."""

    length: int
    allows: bool
    line: Line
    pieces: tuple[str, ...]  # the literal text between wildcards
    anchored: bool

    @classmethod
    def parse(cls, pattern: str, allows: bool, line: Line) -> "Rule":
        anchored = pattern.endswith("$")
        pieces = tuple(map(canonical, pattern.removesuffix("$").split("*")))
        return cls(len("*".join(pieces)) + anchored, allows, line, pieces, anchored)

    def matches(self, path: str) -> bool:
        # Taking each piece at its earliest place is always right, so nothing is ever tried twice.
        first, *rest = self.pieces
        if not path.startswith(first):
            return False
        position = len(first)
        last = rest.pop() if self.anchored and rest else None
        for piece in rest:
            position = path.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        if last is not None:
            return path.endswith(last, position)
        return not self.anchored or position == len(path)


class Matcher:
    """Rules, indexed so that a path meets only the few that could match it."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        plain: dict[str, Rule] = {}
        patterns: list[Rule] = []
        for rule in sorted(rules, key=lambda rule: not rule.allows):
            if len(rule.pieces) > 1 or rule.anchored:
                patterns.append(rule)
            else:
                plain.setdefault(rule.pieces[0], rule)
        self._index_prefixes(plain)
        self._index_patterns(patterns)

    def _index_prefixes(self, plain: dict[str, Rule]) -> None:
        self._plain = plain
        self._prefixes = sorted(plain)
        self._shorter: dict[str, str | None] = {}  # the longest other rule that each starts with
        prefix = None
        for each in self._prefixes:
            self._shorter[each] = self._longest_prefix(each, prefix)
            prefix = each

    def _longest_prefix(self, path: str, candidate: str | None) -> str | None:
        while candidate is not None and not path.startswith(candidate):
            candidate = self._shorter[candidate]
        return candidate

    def _index_patterns(self, patterns: list[Rule]) -> None:
        self._by_gram: dict[str, list[Rule]] = {}
        self._unindexed: list[Rule] = []
        for rule in patterns:
            grams = [gram for piece in rule.pieces for gram in _grams(piece)]
            if grams and len(patterns) > _FEW:
                rarest = min(grams, key=lambda gram: len(self._by_gram.get(gram, ())))
                self._by_gram.setdefault(rarest, []).append(rule)
            else:
                self._unindexed.append(rule)

    def deciding_rule(self, path: str) -> Rule | None:
        path = canonical(path)
        place = bisect_right(self._prefixes, path)
        prefix = self._longest_prefix(path, self._prefixes[place - 1] if place else None)
        best = None if prefix is None else self._plain[prefix]
        candidates = [self._unindexed]
        if self._by_gram:
            candidates += [self._by_gram[gram] for gram in self._by_gram.keys() & _grams(path)]
        for rules in candidates:
            for rule in rules:
                if (best is None or rule > best) and rule.matches(path):
                    best = rule
        return best


def _grams(text: str) -> list[str]:
    return [text[start : start + _GRAM] for start in range(len(text) - _GRAM + 1)]
