"""Where each URL's redirects end."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawler.discover.traps import MAX_HOPS
from crawler.views.scratch import Scratch, scratch
from crawler.views.snapshot import Snapshot


class Redirects:
    def __init__(self, database: Scratch) -> None:
        self._database = database

    def final_url(self, url: str) -> str | None:
        """The URL itself if it does not redirect, and None if its redirects never end."""
        for _ in range(MAX_HOPS + 2):
            hop = self._database.execute("SELECT target FROM hops WHERE url = ?", (url,)).fetchone()
            if hop is None:
                return url
            url = hop[0]
        return None


@contextmanager
def redirects_of(job: Snapshot) -> Iterator[Redirects]:
    with scratch("CREATE TABLE hops (url TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID") as database:
        hops = ((row.url, capture.location) for row, capture in job.redirects() if capture and capture.location)
        database.executemany("INSERT INTO hops VALUES (?, ?)", hops)
        yield Redirects(database)
