"""What the latest pass found to differ from the last good copy of each URL."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from crawler.store.catalog import Catalog


class Change(Struct, frozen=True):
    change: Literal["new", "changed", "gone"]
    url: str
    location: str | None  # where it now redirects


def changes_of(job: Catalog) -> Iterator[Change]:
    """In the order found. In the first pass everything is new, and a site in doubt has no changes."""
    for url, location, is_gone, is_new in job.differences():
        yield Change("gone" if is_gone else "new" if is_new else "changed", url, location)
