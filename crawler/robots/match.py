"""Find the Allow or Disallow rule that decides a path (RFC 9309, section 2.2.2)."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import quote

from crawler.robots.lines import Line
from crawler.urls import with_plain_escapes

# A lone `%` stays as it is: sites write `Disallow: /*%` to shut out every URL that has an escape.
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9\-._~:/?@!&()+,;=%]+")
_GRAM = 4  # wildcard rules are indexed by a run of up to this many of their characters
_STRIDE = 64  # characters of a path whose runs are listed at once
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
        # Of rules that match the same paths only the strongest is kept, and the strongest come first.
        patterns = sorted({(rule.pieces, rule.anchored): rule for rule in sorted(patterns)}.values(), reverse=True)
        self._few = patterns if len(patterns) <= _FEW else []
        self._index = _GramIndex(patterns) if len(patterns) > _FEW else None

    def deciding_rule(self, path: str) -> Rule | None:
        path = canonical(path)
        place = bisect_right(self._prefixes, path)
        prefix = self._longest_prefix(path, self._prefixes[place - 1] if place else None)
        best = None if prefix is None else self._plain[prefix]
        for rule in self._index.candidates(path) if self._index else self._few:
            if best is not None and rule <= best:
                break
            if rule.matches(path):
                return rule
        return best


class _GramIndex:
    """Wildcard rules, each filed under the rarest short run of its characters, which a path must have to match.

    A path is searched with `*` before it and `$` after it, so that its ends are characters like any other.
    """

    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules
        literals = list(map(_literals, rules))
        grams = [[gram for literal in each for gram in _grams(literal)] for each in literals]
        counts = Counter(chain.from_iterable(grams))
        # With a rule's rank go its two longest literals, which rule out most paths at little cost.
        self._filed: dict[str, list[tuple[int, str, str]]] = {}
        for rank, (its_literals, its_grams) in enumerate(zip(literals, grams, strict=True)):
            longest, second, *_ = *sorted(its_literals, key=len, reverse=True), "", ""
            self._filed.setdefault(min(its_grams, key=counts.__getitem__, default="/"), []).append(
                (rank, longest, second)
            )
        self._sizes = frozenset(map(len, self._filed))
        # Only the stretches of a path that are spelled with the runs' characters can hold one.
        self._stretch = re.compile(f"[{re.escape(''.join(set(''.join(self._filed))))}]+")

    def candidates(self, path: str) -> Iterator[Rule]:
        """The strongest first."""
        text, filed = f"*{path}$", self._filed
        grams = [gram for gram in filed if gram in text] if len(filed) <= _FEW_GRAMS else self._grams_in(text)
        ranks = [rank for gram in grams for rank, one, other in filed[gram] if one in text and other in text]
        return map(self._rules.__getitem__, sorted(ranks))

    def _grams_in(self, text: str) -> set[str]:
        text, found = "".join(self._stretch.findall(text)), set[str]()
        for start in range(0, len(text), _STRIDE):
            part = text[start : start + _STRIDE + _GRAM - 1]
            found |= self._filed.keys() & _slicer(self._sizes, len(part))(part)
        return found


def _literals(rule: Rule) -> list[str]:
    """What a path must hold. Every path starts with a slash, so that tells nothing."""
    marked = [f"*{rule.pieces[0]}", *rule.pieces[1:]]
    marked[-1] += "$" * rule.anchored
    return [literal for literal in dict.fromkeys(marked) if literal not in ("", "*", "*/")]


def _grams(literal: str) -> list[str]:
    size = min(len(literal), _GRAM)
    return [literal[start : start + size] for start in range(len(literal) - size + 1)]


@cache
def _slicer(sizes: frozenset[int], length: int) -> Callable[[str], tuple[str, ...]]:
    """Cuts all runs out of a text in one call, which is quicker than a loop."""
    slices = [slice(start, start + size) for size in sizes for start in range(length - size + 1)]
    return itemgetter(slice(0), slice(0), *slices)  # with fewer than two it would give no tuple
