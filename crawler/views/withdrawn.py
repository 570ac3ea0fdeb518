"""The URLs of which an archive must hold no copy at all: pruned ones, and those that turned noarchive."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from crawler.model import Capture, Mark
from crawler.urls import is_robots_url
from crawler.views.snapshot import Snapshot

# Far quicker than reading the history, and in most jobs it finds nothing.
_ANY = f"""SELECT 1 FROM captures WHERE ($1 AND status IN (404, 410)) OR ($2 AND marks & {Mark.WITHHELD} = 0
    AND url IN (SELECT url FROM captures WHERE marks & {Mark.WITHHELD} <> 0)) LIMIT 1"""


def withdrawn_urls(job: Snapshot) -> Iterator[str]:
    """A URL may come twice."""
    if not job.reader.value(_ANY, job.settings.prune, not job.settings.include_withheld):
        return
    if not job.settings.include_withheld:
        yield from job.withheld_urls(math.inf)
        yield from () if job.as_of is None else job.withheld_urls(job.as_of)
    if job.settings.prune:
        yield from (url for url, answers in histories(job) if _is_gone(answers) and not is_robots_url(url))


def histories(job: Snapshot) -> Iterator[tuple[str, list[Capture]]]:
    return ((url, list(answers)) for url, answers in groupby(job.history(), attrgetter("url")))


def successes(answers: list[Capture]) -> list[Capture]:
    return [each for each in answers if each.good or (each.status == 304 and each.payload != each.id)]


def _is_gone(answers: list[Capture]) -> bool:
    good = successes(answers)
    return bool(good) and any(each.status in (404, 410) and each.at > good[-1].at for each in answers)
