"""What one request for a robots.txt, or for a hop on the way to it, makes of an origin's copy.

`asked` is the copy that the request is for, and `target` the copy of the origin that it goes to.
"""

from msgspec.structs import replace

from crawler.content.encoding import DamagedBodyError, decoded, read_up_to
from crawler.model import Response, Robots, Trouble
from crawler.robots import cache
from crawler.robots.lines import SIZE_LIMIT, decode
from crawler.schedule.answers import Answer
from crawler.schedule.health import BACK_OFF, LONG_REST, STRIKES
from crawler.units import DAY, MINUTE
from crawler.urls import resolve, robots_url
from crawler.warc.blobs import chunks_of

_JUST_FETCHED = 10 * MINUTE


def next_url(asked: Robots) -> str:
    return asked.redirect or robots_url(asked.origin)


def _leads_to(asked: Robots, other: Robots) -> bool:
    return asked.origin != other.origin and asked.redirect == robots_url(other.origin)


def borrowed_copy(asked: Robots, target: Robots, utc: float) -> Robots | None:
    """Where http redirects to the robots.txt of https, what is known of that one serves both."""
    if not _leads_to(asked, target):
        return None
    age = utc - target.fetched_at
    if target.text is not None and age < DAY:
        copy = cache.fetched(asked.origin, target.text, 200, target.fetched_at)
        return replace(copy, ask_at=utc + DAY) if age < _JUST_FETCHED else copy
    if target.redirect and target.hops == 1:
        return cache.redirected(asked, target.redirect, 200, utc)
    return None


def after_answer(asked: Robots, target: Robots, response: Response, utc: float) -> tuple[Robots, ...] | str:
    """The changed copies, starting with `asked`, or why the answer cannot be used."""
    status = response.status
    concerned = [asked, target] if _leads_to(asked, target) and not target.redirect else [asked]
    if response.location is not None:
        if not (url := resolve(response.location, response.url)):
            return "it redirects to no web address"
        return tuple(cache.redirected(copy, url, status, utc) for copy in concerned)
    if 400 <= status < 500:
        text = ""
    elif 200 <= status < 300 and status != 206:
        try:
            body = decoded(chunks_of(response.body), response.headers.get("content-encoding"))
            text = decode(read_up_to(body, SIZE_LIMIT))
        except DamagedBodyError as error:
            return str(error)
    else:
        return f"HTTP {status}"
    return tuple(cache.fetched(copy.origin, text, status, utc) for copy in concerned)


def after_failure(asked: Robots, answer: Answer, utc: float, *, excused: bool, forever: bool) -> Robots:
    # Asking again within seconds mends neither a name nor a certificate.
    hopeless = answer.trouble in (Trouble.NO_NAME, Trouble.BAD_TLS)
    strikes = 0 if excused or answer.retry_after is not None else STRIKES if hopeless else 1
    failures = asked.failures + strikes
    wait = BACK_OFF[failures - 1] if 0 < failures < STRIKES else BACK_OFF[0]
    if forever and failures >= STRIKES:
        wait, strikes = LONG_REST, 0
    return cache.failed(asked, answer.error or "", utc, wait, strikes)
