"""Find the Allow or Disallow rule that decides a path (RFC 9309, section 2.2.2)."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote

from crawler.robots.lines import Line
from crawler.urls import with_plain_escapes

# A lone `%` stays as it is: sites write `Disallow: /*%` to shut out every URL that has an escape.
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9\-._~:/?@!&()+,;=%]+")
_GRAM = 4  # wildcard rules are indexed by a run of up to this many of their characters
_FEW = 16  # up to this many rules are simply tried in turn
_FEW_GRAMS = 120  # up to this many runs are looked for in a path, which is quicker than listing the path's own


def canonical(text: str) -> str:
    """One spelling for all the ways to escape a path. `*` and `$` come out escaped, so literal."""
    return _NOT_PLAIN.sub(_escaped, with_plain_escapes(text))


def _escaped(match: re.Match[str]) -> str:
    return quote(match[0], safe="", errors="replace")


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
        pieces = [canonical(piece) for piece in pattern.removesuffix("$").split("*")]
        length = len("*".join(pieces)) + anchored
        if len(pieces) > 2:
            pieces[1:-1] = filter(None, pieces[1:-1])  # `**` says no more than `*`
        return cls(length, allows, line, tuple(pieces), anchored)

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
        # Of rules that match the same paths only the strongest is kept, and every list has its strongest first.
        patterns = sorted({(rule.pieces, rule.anchored): rule for rule in sorted(patterns)}.values(), reverse=True)
        self._unindexed = patterns if len(patterns) <= _FEW else []
        self._by_gram: dict[int, dict[str, list[Rule]]] = {}  # first by the length of the run
        if self._unindexed:
            return
        grams = [
            [gram for piece in set(rule.pieces) if piece for gram in _grams(piece, min(len(piece), _GRAM))]
            for rule in patterns
        ]
        counts = Counter(chain.from_iterable(grams))
        for rule, its_grams in zip(patterns, grams, strict=True):
            rarest = min(its_grams, key=counts.__getitem__, default="")
            self._by_gram.setdefault(len(rarest), {}).setdefault(rarest, []).append(rule)

    def deciding_rule(self, path: str) -> Rule | None:
        path = canonical(path)
        place = bisect_right(self._prefixes, path)
        prefix = self._longest_prefix(path, self._prefixes[place - 1] if place else None)
        best = None if prefix is None else self._plain[prefix]
        candidates = [self._unindexed]
        for size, index in self._by_gram.items():
            if len(index) <= _FEW_GRAMS:
                candidates += [rules for gram, rules in index.items() if gram in path]
            else:
                candidates += [index[gram] for gram in index.keys() & _grams(path, size)]
        for rules in candidates:
            for rule in rules:
                if best is not None and rule <= best:
                    break
                if rule.matches(path):
                    best = rule
        return best


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]
