"""Working tables and files on disk, which keep an export's memory flat however large the job."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crawler.errors import JobError
from crawler.files import mark_in_use, sweep

Scratch = sqlite3.Connection
_PREFIX, _SUFFIX = "polite-crawler.", ".draft"


@contextmanager
def scratch(tables: str) -> Iterator[Scratch]:
    """A private database that spills to a temporary file once it outgrows its cache."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; {tables}")
            yield database
    except sqlite3.OperationalError as error:
        raise JobError(f"Cannot work in {tempfile.gettempdir()}: {error}. Make room there, or set TMPDIR.") from error


@contextmanager
def scratch_folder() -> Iterator[str]:
    """For files that need a name. After a kill it stays until `sweep_scratch`."""
    with tempfile.TemporaryDirectory(_SUFFIX, _PREFIX) as folder, open(f"{folder}/lock", "wb") as lock:
        mark_in_use(lock.fileno())
        yield folder


def sweep_scratch() -> None:
    sweep(Path(tempfile.gettempdir()), f"{_PREFIX}*{_SUFFIX}")
