"""Tell a lost network from failing hosts, so that neither URLs nor hosts are blamed for it."""

import math

from crawler.lru import Lru
from crawler.model import Trouble

QUIET = 5.0  # seconds without any answer before failures look like an outage
PROBE_GAPS = (2.0, 15.0)  # the least and the most

# A refusal or a hang-up comes from the other end, so alone it shows that the network works.
_ON_OUR_SIDE = (Trouble.NO_NAME, Trouble.UNREACHABLE)


class Outage:
    """Times are monotonic."""

    def __init__(self) -> None:
        self.since: float | None = None
        self.ended = 0  # outages so far
        self.next_probe = -math.inf
        self._worked: Lru[str, bool] = Lru(20_000)  # origins that have served a URL in this run
        self._silent: set[str] = set()  # hosts that worked, and have failed since the last answer
        self._first_failure = math.inf

    def answered(self, working_origin: str | None) -> None:
        """Any response ends an outage."""
        if working_origin and not self._worked.get(working_origin):
            self._worked.put(working_origin, True)
        self.ended += self.since is not None
        self.since, self.next_probe, self._first_failure = None, -math.inf, math.inf
        self._silent.clear()

    def failed(self, origin: str, host: str, trouble: Trouble, now: float) -> None:
        if not self._worked.get(origin):  # it may have been dead for years
            return
        self._silent.add(host)
        self._first_failure = min(self._first_failure, now)
        suspicious = len(self._silent) > 1 or trouble in _ON_OUR_SIDE
        if self.since is None and suspicious and now - self._first_failure >= QUIET:
            self.since = self._first_failure
            self.probing(now)

    def has_lasted(self, seconds: float, now: float) -> bool:
        return self.since is not None and now - self.since > seconds

    def probing(self, now: float) -> None:
        if self.since is not None:
            least, most = PROBE_GAPS
            self.next_probe = now + min(max((now - self.since) / 4, least), most)
