"""A job's state in the file `crawl.db`, which can be read while a crawl writes it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from crawler.errors import JobError
from crawler.store.protocol import Reader

_NO_LOCKS = "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
_ADVICE = {
    "SQLITE_FULL": "The disk is full. Make room, then resume.",
    "SQLITE_IOERR": "The disk may be full or failing. Mend that, then resume.",
    "SQLITE_READONLY": "Make the job's folder writable.",
    "SQLITE_CANTOPEN": "Check the permissions of the job's folder.",
    "SQLITE_CORRUPT": "The WARC files are untouched, and `crawler repair` rebuilds it from them.",
    "SQLITE_NOTADB": "The WARC files are untouched, and `crawler repair` rebuilds it from them.",
    "": "If it is damaged, `crawler repair` rebuilds it.",
    "SQLITE_BUSY": "Another program holds it. Close that, then resume.",
}


@contextmanager
def job_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        raise JobError(f"{path}: {error}. {_ADVICE.get(kind, '')}".strip()) from error


@cache
def in_dialect(sql: str) -> str:
    for shared, ours in [("LEAST(", "min("), ("GREATEST(", "max("), ("strpos(", "instr(")]:
        sql = sql.replace(shared, ours)
    return re.sub(r"\$(?=\d)", "?", re.sub(r"\bours\([\w.]+\)", "TRUE", sql))


def sqlite_uri(path: Path, options: str) -> str:
    """SQLite takes no server in a URI, so that of a UNC path goes into the path: `file:////server/share`."""
    uri = path.absolute().as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('//', '////', 1)}?{options}"


def _read_only_options(path: Path) -> str:
    """Readers of a WAL database make its -wal and -shm files. Where they cannot and one is missing, no crawl runs."""
    if os.access(path.parent, os.W_OK):
        return ""
    if not Path(f"{path}-wal").exists():
        return "&immutable=1"
    return "" if Path(f"{path}-shm").exists() else _NO_LOCKS  # `immutable` would overlook the commits in the log


class SqliteReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        options = _read_only_options(path)
        uri = sqlite_uri(path, f"mode=ro{options}")
        with job_errors(path):
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            if options == _NO_LOCKS:  # SQLite then keeps the log's index in memory, and needs no -shm file
                self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._connection.execute("BEGIN")

    def rows(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        with job_errors(self._path):
            # Not `yield from`, which would close an abandoned cursor after its connection, and fail.
            for values in self._connection.execute(in_dialect(sql), parameters):  # noqa: UP028
                yield values

    def close(self) -> None:
        self._connection.close()


class SqliteDatabase:
    """Where a job's state is. As text, it is a name fit for a message."""

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < (3, 35):  # the first with RETURNING
            raise JobError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a job needs 3.35 or later. "
                "Use a Python that has a newer one, as those of python.org, uv and conda do."
            )
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def has_tables(self) -> bool:
        if not self._path.exists():
            return False
        with closing(self.reader()) as reader:
            return any(reader.rows("SELECT 1 FROM sqlite_master"))

    def has_workers(self) -> bool:
        """Whether any process is at work that does not hold the job folder's lock."""
        return False

    def reader(self) -> Reader:
        return SqliteReader(self._path)
