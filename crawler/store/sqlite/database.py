"""A job's state in the file `crawl.db`."""

from contextlib import closing
from pathlib import Path

from crawler.store.protocol import Reader, Store
from crawler.store.sqlite.reader import SqliteReader


class SqliteDatabase:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def has_tables(self) -> bool:
        if not self._path.exists():
            return False
        with closing(self.reader()) as reader:
            return bool(reader.value("SELECT count(*) FROM sqlite_master"))

    def has_workers(self) -> bool:
        return False

    def reader(self) -> Reader:
        return SqliteReader(self._path)

    async def open_store(self) -> Store:
        from crawler.store.sqlite.store import SqliteStore  # views start sooner without asyncio

        return await SqliteStore.open(self._path)
