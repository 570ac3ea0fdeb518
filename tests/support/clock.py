"""A clock that skips ahead whenever the crawl has nothing to do but wait."""

import time
from calendar import timegm

from crawler.clock import Clock, nap
from crawler.model import Now


class SkippingClock(Clock):
    def __init__(self):
        self.skipped = 0.0
        self.utc_offset = 0.0
        self.is_idle = lambda: False

    def now(self):
        return Now(time.monotonic() + self.skipped, time.time() + self.skipped + self.utc_offset)

    def set(self, text):
        """Set the wall clock, as in `2030-01-01 05:00`."""
        self.utc_offset += timegm(time.strptime(text, "%Y-%m-%d %H:%M")) - self.now().utc

    async def sleep(self, seconds, wake_up, real_seconds=0.01):
        if self.is_idle() and not wake_up.is_set():
            self.skipped += max(seconds, 0)
            seconds = 0
        await nap(min(seconds, real_seconds, 0.01), wake_up)
