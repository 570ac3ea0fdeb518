"""Keep open sockets, busy and idle together, below the process's limit on open files."""

import sys
import time
from typing import Any

from crawler.fetch.look_ups import files_for_look_ups

_RESERVED = 64  # the store, WARC files, workers
MOST_KEPT = 5000


def _file_limit() -> int:
    if sys.platform == "win32":
        return 8192
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit if limit > 0 else 65_536


class SocketBudget:
    def __init__(self, concurrency: int) -> None:
        limit = _file_limit()
        usable = max(limit - _RESERVED - files_for_look_ups(limit), 12)
        self.concurrency = min(concurrency, usable // 3)  # each may also hold a spool file
        self._most_kept = min(usable - 2 * self.concurrency, MOST_KEPT)
        self._kept: set[Any] = set()
        self._counted_at = 0.0

    def may_keep(self, connection: Any) -> bool:
        """Whether a connection may stay open after its request."""
        if connection in self._kept:
            return True
        if time.monotonic() - self._counted_at > 1:
            self._kept = {each for each in self._kept if each.is_connected()}
            self._counted_at = time.monotonic()
        if len(self._kept) < self._most_kept:
            self._kept.add(connection)
        return connection in self._kept
