"""Which robots.txt each origin had at each moment, worked out from the captured answers and redirects."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from crawler.content.encoding import DamagedBodyError, read_up_to
from crawler.reports.audit.ledger import Ledger, LoggedRequest
from crawler.robots import AgentRules
from crawler.robots.cache import MAX_REDIRECTS, RulesCache
from crawler.robots.lines import SIZE_LIMIT, decode
from crawler.urls import is_robots_url, origin_of
from crawler.warc.read import read_record

# An answer that says something about the rules: a redirect, a file, or that there is none.
_TELLS = """NOT is_torn AND length > 0 AND (location IS NOT NULL OR status BETWEEN 200 AND 299 AND status <> 206
    OR status BETWEEN 400 AND 499 AND status NOT IN (407, 408, 429))"""


class Copy(NamedTuple):
    origin: str
    since: float  # UTC, when it came into force
    fetched_at: float
    status: int
    text: str


class Copies:
    def __init__(self, ledger: Ledger, files: list[Path]) -> None:
        self._ledger, self._files = ledger, files
        self._cache_for = lru_cache(1)(RulesCache)  # a job seldom changes its User-Agent
        database = ledger.database
        database.execute("CREATE TABLE copies (host, origin, since, fetched_at, status, file, offset, length)")
        for start in ledger.where(f"url GLOB '*/robots.txt' AND {_TELLS}"):
            if is_robots_url(start.url) and (last := self._follow(start)):
                times = max(start.end, last.end), last.end
                row = (start.host, origin_of(start.url), *times, last.status, last.file, last.offset, last.length)
                database.execute("INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        database.execute("CREATE INDEX copies_by_host ON copies (host, since)")

    def _follow(self, start: LoggedRequest) -> LoggedRequest | None:
        """The answer that ends a chain of redirects. After too many, that is a redirect: no rules."""
        answer: LoggedRequest | None = start
        for _ in range(MAX_REDIRECTS):
            if answer is None or answer.location is None:
                break
            answer = self._next_hop(start, answer.location, answer.end)
        return answer

    def _next_hop(self, start: LoggedRequest, url: str, since: float) -> LoggedRequest | None:
        ledger = self._ledger
        later = ledger.first(f"url = ? AND at > ? AND {_TELLS} ORDER BY at", url, since)
        if not is_robots_url(url):
            ledger.claim_hop(url, since)
            return later
        # Another origin's file may have just been fetched, and then it is not asked for again.
        earlier = ledger.first(f"url = ? AND at <= ? AND {_TELLS} ORDER BY at DESC", url, since)
        if url == start.url or earlier is None:
            return later
        own = f"{origin_of(start.url)}/"
        went_on = later is None or ledger.first(
            "host = ? AND at > ? AND at < ? AND instr(url, ?) = 1", start.host, since, later.at, own
        )
        return earlier if went_on else later

    def of_host(self, host: str) -> Iterator[Copy]:
        """In the order in which they came into force."""
        rows = self._ledger.database.execute("SELECT * FROM copies WHERE host = ? ORDER BY since", (host,))
        for _, origin, since, fetched_at, status, file, offset, length in rows:
            text = self._text(self._files[file], offset, length) if status < 300 else ""
            if text is not None:
                yield Copy(origin, since, fetched_at, status, text)

    def rules(self, copy: Copy, user_agent: str) -> AgentRules:
        return self._cache_for(user_agent).parse(copy.text)

    @staticmethod
    def _text(path: Path, offset: int, length: int) -> str | None:
        try:
            return decode(read_up_to(read_record(path, offset, length).body, SIZE_LIMIT))
        except DamagedBodyError:
            return None
