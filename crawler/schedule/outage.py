"""Tell a lost network from failing hosts, so that neither URLs nor hosts are blamed for it."""

import math

from crawler.model import Trouble

QUIET = 5.0  # seconds without any answer before failures look like an outage
PROBE_GAPS = (2.0, 15.0)  # the least and the most

# A refusal or a hang-up comes from the other end, so alone it shows that the network works.
_ON_OUR_SIDE = (Trouble.NO_NAME, Trouble.UNREACHABLE)


class Outage:
    """Times are monotonic."""

    def __init__(self) -> None:
        self.since: float | None = None
        self.next_probe = -math.inf
        self._silent: set[str] = set()  # hosts that worked, and have failed since the last answer
        self._first_failure = math.inf

    def answered(self) -> bool:
        """Any response ends an outage. Returns whether there was one."""
        ended = self.since is not None
        self.since, self.next_probe, self._first_failure = None, -math.inf, math.inf
        self._silent.clear()
        return ended

    def failed(self, host: str, trouble: Trouble, now: float) -> None:
        """A host that used to answer did not."""
        self._silent.add(host)
        self._first_failure = min(self._first_failure, now)
        suspicious = len(self._silent) > 1 or trouble in _ON_OUR_SIDE
        if self.since is None and suspicious and now - self._first_failure >= QUIET:
            self.since = self._first_failure
            self.probing(now)

    def probing(self, now: float) -> None:
        if self.since is not None:
            least, most = PROBE_GAPS
            self.next_probe = now + min(max((now - self.since) / 4, least), most)
