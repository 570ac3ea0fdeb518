"""What the latest pass found to differ from the last good copy of each URL."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from crawler.store.doubts import CURRENT_CAPTURE, CURRENT_GONE, DOUBTS
from crawler.views.snapshot import Snapshot


class Change(Struct, frozen=True):
    change: Literal["new", "changed", "gone"]
    url: str
    location: str | None  # where it now redirects


# A redirect is its target: its body often holds a time or a token.
_CHANGES = f"""WITH {DOUBTS} SELECT kind, url, location FROM (
        SELECT urls.id, urls.url, fresh.location, CASE
            WHEN {CURRENT_GONE} = (SELECT number FROM this_pass) THEN 'gone'
            WHEN old.id IS NULL THEN 'new'
            WHEN COALESCE(fresh.location, fresh.digest) <> COALESCE(old.location, old.digest) THEN 'changed'
            END AS kind
        FROM urls JOIN captures AS fresh ON fresh.id = {CURRENT_CAPTURE}
        LEFT JOIN captures AS old ON old.id = urls.previous) AS compared
    WHERE kind IS NOT NULL ORDER BY id"""


def changes_of(job: Snapshot) -> Iterator[Change]:
    """In the order found. In the first pass everything is new, and a site in doubt has no changes."""
    for kind, url, location in job.reader.rows(tuple[Literal["new", "changed", "gone"], str, str | None], _CHANGES):
        yield Change(kind, url, location)


def is_in_doubt(job: Snapshot) -> bool:
    return bool(job.reader.value(f"WITH {DOUBTS} SELECT 1 FROM doubted LIMIT 1"))
