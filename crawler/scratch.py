"""Working tables on disk, which keep an export's memory flat however large the job."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager

from crawler.errors import JobError

Scratch = sqlite3.Connection


@contextmanager
def scratch(tables: str) -> Iterator[Scratch]:
    """A private database that spills to a temporary file once it outgrows its cache."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; {tables}")
            yield database
    except sqlite3.OperationalError as error:
        raise JobError(f"Cannot work in {tempfile.gettempdir()}: {error}. Make room there, or set TMPDIR.") from error
