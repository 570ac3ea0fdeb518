"""What a response, or the lack of one, means for the host and for the URL."""

import re
from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from crawler.content.formats import parse_http_date
from crawler.model import GONE, Failure, Response, State, Trouble
from crawler.robots.pace import LONGEST

# 407 comes from a proxy, and so says nothing of the site.
_TRY_AGAIN = (407, 408, 429)


class Cut(StrEnum):
    """Why we did not read a body to its end."""

    TOO_LARGE = "it is larger than --max-file-size or --max-page-size"
    TOO_LARGE_FOR_A_RUN = "it is larger than --max-bytes, and its server cannot resume it"
    STREAM = "it is an endless stream"
    LIKE_A_STREAM = "it is an endless stream, or too slow to be told from one (--timeout)"
    TOO_SLOW = "it is too slow"
    STOPPED = "the run is stopping"
    START_OVER = "the answer is not the rest of the file"


class Answer(Struct, frozen=True, gc=False):
    error: str | None = None  # set if the host is in trouble and the request is worth repeating
    trouble: Trouble | None = None  # set if no whole response came
    retry_after: float | None = None
    latency: float | None = None
    is_redirect: bool = False

    @property
    def may_be_due_to_request(self) -> bool:
        """Whether the server took the request and failed, without saying when to come back."""
        return self.error is not None and self.trouble in (None, Trouble.BROKEN) and self.retry_after is None


def read_answer(response: Response | None, failure: Failure | None) -> Answer:
    if response is None:
        return Answer(str(failure), failure.trouble if failure else None)
    if is_trouble(response.status):
        pause = retry_after(response.status, response.headers, response.sent_at)
        return Answer(f"HTTP {response.status}", None, pause, response.latency)
    if failure:
        return Answer(str(failure), failure.trouble, None, response.latency)
    return Answer(latency=response.latency, is_redirect=response.location is not None)


def state_after(response: Response, cut: Cut | None, *, conditional: bool) -> tuple[State, str | None]:
    """The state of a URL whose answer is final."""
    status = response.status
    if response.location is not None:
        return State.REDIRECTED, None
    if status == 304 and conditional:
        return State.UNCHANGED, None
    if status in GONE:
        return State.MISSING, f"HTTP {status}"
    if status >= 400:
        return State.REFUSED, f"HTTP {status}"
    if not 200 <= status < 300 or status == 206:
        return State.FAILED, f"HTTP {status}, which does not answer the request"
    if cut:
        return State.FAILED if cut is Cut.LIKE_A_STREAM else State.TOO_LARGE, cut.value
    return State.FETCHED, None


def retry_after(status: int, headers: Mapping[str, str], sent_at: float) -> float | None:
    """The pause that a response asks for, in seconds."""
    if not is_trouble(status):
        return None
    # Counting from the server's own Date cancels any error in its clock.
    now = parse_http_date(headers.get("date", "").partition("\n")[0]) or sent_at
    pauses = [_pause(line.strip(), now) for line in headers.get("retry-after", "").splitlines()]
    return max((min(pause, LONGEST) for pause in pauses if pause is not None), default=None)


def is_trouble(status: int) -> bool:
    return status >= 500 or status in _TRY_AGAIN


def _pause(text: str, now: float) -> float | None:
    if re.fullmatch(r"\d+(\.\d*)?", text, re.ASCII):
        return float(text)
    until = parse_http_date(text)
    return None if until is None else max(until - now, 0.0)
