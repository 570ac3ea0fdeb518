"""Requests in order of host and time. Files hold them as they ended, so they are sorted on disk."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from crawler.scratch import Scratch


class LoggedRequest(NamedTuple):
    host: str
    url: str
    at: float  # UTC, when it was sent
    end: float  # when its answer had ended
    file: int
    status: int = 0  # 0 if the file ends before the answer
    location: str | None = None
    pause: float = 0.0  # that the answer asked for
    offset: int = 0  # of the answer's record
    length: int = 0  # 0 unless that record holds an unbroken body
    is_torn: bool = False  # a kill came before the crawl had taken in the answer
    is_hop: bool = False  # on the way to a robots.txt


class Ledger:
    TABLES = f"CREATE TABLE requests ({', '.join(f'[{name}]' for name in LoggedRequest._fields)})"

    def __init__(self, database: Scratch, requests: Iterable[LoggedRequest]) -> None:
        self.database = database
        database.executemany(f"INSERT INTO requests VALUES ({', '.join('?' * len(LoggedRequest._fields))})", requests)
        database.execute("CREATE INDEX by_host ON requests (host, at)")
        database.execute("CREATE INDEX by_url ON requests (url, at)")

    def where(self, condition: str, *parameters: Any) -> Iterator[LoggedRequest]:
        return map(LoggedRequest._make, self.database.execute(f"SELECT * FROM requests WHERE {condition}", parameters))

    def first(self, condition: str, *parameters: Any) -> LoggedRequest | None:
        return next(self.where(f"{condition} LIMIT 1", *parameters), None)

    def claim_hop(self, url: str, since: float) -> None:
        """A redirect on the way to a robots.txt accounts for one later request to its target."""
        self.database.execute(
            """UPDATE requests SET is_hop = TRUE WHERE url = ?1 AND at > ?2 AND (is_torn OR rowid = (
                SELECT rowid FROM requests WHERE url = ?1 AND at > ?2 AND NOT (is_hop OR is_torn)
                ORDER BY at LIMIT 1))""",
            (url, since),
        )

    def by_host(self, only: str | None) -> Iterator[tuple[str, Iterator[LoggedRequest]]]:
        requests = self.where("host = ? ORDER BY at", only) if only else self.where("TRUE ORDER BY host, at")
        return groupby(requests, lambda request: request.host)
