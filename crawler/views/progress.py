"""How far a job has come, from the running tallies alone, so that it is quick at any size."""

import time
from collections import Counter

from msgspec import Struct

from crawler.model import Mark, State
from crawler.store import meta
from crawler.store.passes import LAST_RUN, Run
from crawler.views.snapshot import Snapshot

_MARKS = {
    "nofollow": Mark.NOFOLLOW,
    "noindex": Mark.NOINDEX,
    "withheld": Mark.WITHHELD,
    "needs-script": Mark.NEEDS_SCRIPT,
}

_QUEUES = """
    SELECT origins.host, sum(urls) AS queued FROM tallies JOIN origins USING (origin)
    WHERE state = 'queued' AND urls > 0 GROUP BY origins.host"""
_WAITING = f"""
    SELECT host, queued, due_at, why, count(*) OVER (),
        max(CASE WHEN due_at IS NULL THEN 0 ELSE GREATEST(due_at - $1, 0) + (queued - 1) * gap END) OVER ()
    FROM ({_QUEUES}) AS queues JOIN hosts USING (host)
    ORDER BY why LIKE 'set aside%' DESC, GREATEST(COALESCE(due_at, 0), $1 + 5) DESC, queued DESC, host LIMIT $2"""


class WaitingHost(Struct, frozen=True):
    host: str
    queued: int
    due_at: float | None  # UTC; None if it has no turn to come in this run
    why: str


class Progress(Struct, frozen=True):
    pass_number: int
    is_finished: bool
    run: Run  # the latest
    urls: dict[State, int]
    pages: dict[State, int]  # the same, without requisites and sitemaps
    marks: dict[str, int]
    hosts_with_queue: int
    waiting: list[WaitingHost]  # those of them that are set aside or have longest to wait
    time_left: float  # seconds that the slowest host's known queue takes at its gap

    @property
    def queued(self) -> int:
        return self.urls.get(State.QUEUED, 0)

    @property
    def captured(self) -> int:
        return self.urls.get(State.FETCHED, 0) + self.urls.get(State.UNCHANGED, 0)

    @property
    def done(self) -> int:
        return sum(self.urls.values()) - self.queued


def progress_of(job: Snapshot, hosts: int = 8) -> Progress:
    reader = job.reader
    urls, pages, marks = Counter[State](), Counter[State](), Counter[str]()
    tallies = "SELECT state, is_page, marks, sum(urls) FROM tallies WHERE urls > 0 GROUP BY 1, 2, 3"
    for state, is_page, bits, count in reader.rows(tuple[State, int, int, int], tallies):
        urls[state] += count
        pages[state] += count * is_page
        marks.update({name: count for name, bit in _MARKS.items() if bits & bit})
    unplanted = "SELECT count(*) FROM seeds WHERE id > $1 AND typed AND url IS NOT NULL"
    for counts in (urls, pages):
        counts[State.QUEUED] += reader.value(unplanted, meta.read(reader, "planted", 0))
    waiting = list(reader.rows(tuple[str, int, float | None, str, int, float], _WAITING, time.time(), hosts))
    return Progress(
        pass_number=job.current_pass.number,
        is_finished=job.current_pass.finished_at is not None,
        run=next(reader.rows(Run, LAST_RUN)),
        urls=dict(+urls),
        pages=dict(+pages),
        marks=dict(marks),
        hosts_with_queue=waiting[0][4] if waiting else 0,
        waiting=[WaitingHost(*row[:4]) for row in waiting],
        time_left=waiting[0][5] if waiting else 0.0,
    )
