"""Where each URL's redirects end."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawler.content.traps import MAX_HOPS
from crawler.scratch import Scratch, scratch
from crawler.store.catalog import Catalog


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
def redirects_of(job: Catalog) -> Iterator[Redirects]:
    with scratch("CREATE TABLE hops (url TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID") as database:
        database.executemany("INSERT INTO hops VALUES (?, ?)", ((row.url, target) for row, target in job.redirects()))
        yield Redirects(database)
