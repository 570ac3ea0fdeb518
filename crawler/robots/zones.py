"""The time zones that people name, as minutes east of UTC."""

from datetime import datetime
from functools import cache

# A name with several offsets is ambiguous, and has its likeliest first.
_HOURS: dict[str, list[float]] = {
    "utc ut gmt z zulu wet": [0],
    "cet mez bst west wat": [1],
    "cest mesz eet sast cat": [2],
    "eest msk trt eat idt": [3],
    "pkt": [5],
    "ict wib": [7],
    "hkt sgt awst pht": [8],
    "jst kst": [9],
    "acst": [9.5],
    "aest": [10],
    "acdt": [10.5],
    "aedt": [11],
    "nzst": [12],
    "nzdt": [13],
    "brt adt": [-3],
    "edt": [-4],
    "est cdt": [-5],
    "mdt": [-6],
    "mst pdt": [-7],
    "pst akdt": [-8],
    "akst": [-9],
    "hst": [-10],
    "et eastern": [-5, -4],
    "ct central": [-6, -5],
    "mt mountain": [-7, -6],
    "pt pacific": [-8, -7],
    "centraleuropean": [1, 2],
    "easterneuropean": [2, 3],
    "cst": [-6, 8],  # North America, China
    "ast": [-4, 3],  # Atlantic, Arabia
    "ist": [5.5, 1, 2],  # India, Ireland, Israel
}
SHORT_NAMES = {name: [round(60 * each) for each in hours] for names, hours in _HOURS.items() for name in names.split()}


def offsets_of(name: str) -> list[int]:
    """Each offset that a lower-case name, such as `cet` or `europe/berlin`, may stand for."""
    if "/" not in name:
        return SHORT_NAMES.get(name.replace(" ", ""), [])
    return _places().get(name) or [offset for part in name.split("/") for offset in SHORT_NAMES.get(part, [])]


@cache
def _places() -> dict[str, list[int]]:
    """In winter and in summer. The whole list is read, so that a site's text never names a file."""
    from zoneinfo import ZoneInfo, available_timezones

    def offset(name: str, month: int) -> int:
        shift = datetime(2026, month, 1, tzinfo=ZoneInfo(name)).utcoffset()
        return round(shift.total_seconds() / 60) if shift else 0

    return {name.lower(): [offset(name, 1), offset(name, 7)] for name in available_timezones()}
