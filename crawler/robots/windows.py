"""Times of day as sites write them: `0600-0845`, `10pm to 6am EST`, `01:00-05:00 +0200`."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from crawler.robots.zones import SHORT_NAMES, offsets_of
from crawler.units import DAY, MINUTE

MINUTES_A_DAY = DAY // MINUTE
_NOON = MINUTES_A_DAY // 2
_MOST_OFFSETS = 4  # bounds the work that one line can cause

_CLOCK = r"(\d{1,2}?)(?:[:.h]?(\d\d))?(?::\d\d)?(?!\d)(?: ?([ap])\.?m\b\.?| ?h\b)?"
_OFFSET = r"(0?\d|1[0-4])(?::?([0-5]\d))?(?!\d)"
_INNER_ZONE = rf"(?:{'|'.join(SHORT_NAMES)})(?:[+-][\d:]{{1,5}})?|\+[\d:]{{1,5}}"  # as in 06:00Z-08:45Z
_NO_DATE = r"(?!-\d\d(?![\d:]))"
_SPAN = re.compile(rf"(?<![\d:+-]){_CLOCK} ?({_INNER_ZONE})? ?(?:-|to|until|till) ?{_CLOCK}{_NO_DATE}", re.ASCII)
_WORD = r"etc/gmt[+-]\d+|[a-z]+ european|[a-z][a-z_/]*|\w+"
_REMARK = re.compile(rf"(?:(?:utc?|gmt) ?([+-]) ?|([+-])){_OFFSET}|({_WORD})")
_FILLERS = {"from", "and", "or", "time", "standard", "daily", "only", "hours", "hrs"}
_NEGATION = re.compile(r"\b(?:not?|never|except|avoid)\b")


@dataclass(frozen=True, slots=True)
class Window:
    """A daily span in UTC, as minutes since midnight. It wraps when `last < first`."""

    first: int
    last: int

    def spans(self) -> list[range]:
        # Sites write 0530-2059 beside 2100-0529, so the last minute is inside.
        if self.first <= self.last:
            return [range(self.first, self.last + 1)]
        return [range(self.first, MINUTES_A_DAY), range(self.last + 1)]

    def __str__(self) -> str:
        return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (self.first, self.last))


class Times(NamedTuple):
    """What was made of a line."""

    windows: list[Window]
    is_ambiguous: bool = False  # so the windows are what its readings have in common
    is_whole: bool = False  # every word was understood


def parse_times(text: str) -> Times:
    text = re.sub("[–—−]", "-", " ".join(text.lower().split())).replace("noon", "12pm").replace("midnight", "12am")
    spans = list(_SPAN.finditer(text))
    if not spans or _NEGATION.search(text):
        return Times([])
    # A zone holds for the span before it, and for any that has none of its own.
    ends = [span.start() for span in spans[1:]] + [len(text)]
    remarks = [f"{span[4] or ''} {text[span.end() : end]}" for span, end in zip(spans, ends, strict=True)]
    line_offsets, is_whole = _offsets_in(",".join([text[: spans[0].start()], *remarks]))
    windows, is_ambiguous = [], False
    for span, remark in zip(spans, remarks, strict=True):
        readings = _readings(span, _offsets_in(remark)[0] or line_offsets or [0])
        # Where no minute suits every reading, the likeliest is better than any hour or none.
        windows += _in_common(readings) or readings[:1]
        is_ambiguous |= len(readings) > 1
        is_whole &= bool(readings)
    return Times(windows, is_ambiguous, is_whole)


def _offsets_in(remark: str) -> tuple[list[int], bool]:
    """The offsets that the text may mean, and whether it says nothing else. A number settles `CST (UTC+8)`."""
    numbers, named, is_whole = [], [], True
    for sign_after_utc, bare_sign, hours, minutes, word in _REMARK.findall(remark):
        if sign := sign_after_utc or bare_sign:
            numbers.append(int(f"{sign}1") * (60 * int(hours) + int(minutes or 0)))
        elif word not in _FILLERS:
            named += offsets_of(word)
            is_whole &= bool(offsets_of(word))
    return list(dict.fromkeys(numbers or named))[:_MOST_OFFSETS], is_whole


def _readings(span: re.Match[str], offsets: list[int]) -> list[Window]:
    has_halves = bool(span[3] or span[7])
    firsts, lasts = (_minutes(span[at], span[at + 1], span[at + 2], has_halves) for at in (1, 5))
    # An end at 2400 or 12am is the end of the day.
    lasts = [MINUTES_A_DAY - 1 if last == MINUTES_A_DAY or (last == 0 and has_halves) else last for last in lasts]
    pairs = sorted(((first, last) for first in firsts for last in lasts), key=lambda pair: _from_to(*pair))
    return [Window(_from_to(offset, first), _from_to(offset, last)) for offset in offsets for first, last in pairs]


def _minutes(hours: str, minutes: str | None, half: str | None, has_halves: bool) -> list[int]:
    """The minutes of the day that a time may be: two for the `1` of `1-5am`."""
    minute = 60 * int(hours) + int(minutes or 0)
    if int(minutes or 0) > 59 or minute > MINUTES_A_DAY or (half == "a" and int(hours) > 12):
        return []
    if half:
        return [minute % _NOON + _NOON * (half == "p")]
    is_either = has_halves and int(hours) <= 12 and not hours.startswith("0")
    return [minute % _NOON, minute % _NOON + _NOON] if is_either else [minute]


def _in_common(readings: list[Window]) -> list[Window]:
    return [
        Window(first, (first + min(_from_to(first, each.last) for each in readings)) % MINUTES_A_DAY)
        for first in dict.fromkeys(each.first for each in readings)
        if all(_from_to(each.first, first) <= _from_to(each.first, each.last) for each in readings)
    ]


def _from_to(first: int, last: int) -> int:
    return (last - first) % MINUTES_A_DAY
