"""Read a job in PostgreSQL, from code that is not asynchronous."""

from collections.abc import Awaitable, Iterator
from typing import Any

from crawler.store.postgres.connection import Address, connect, store_errors, typed
from crawler.store.protocol import T
from crawler.tasks import LoopThread

_ROWS_AT_ONCE = 2000


class PostgresReader:
    def __init__(self, address: Address) -> None:
        self._address, self._thread = address, LoopThread()
        try:
            self._connection = self._wait(connect(address, cursor_tuple_fraction="1"))
            self._wait(self._connection.transaction(isolation="repeatable_read", readonly=True).start())
        except BaseException:
            self._thread.close()
            raise

    def _wait(self, work: Awaitable[T]) -> T:
        with store_errors(self._address):
            return self._thread.start(work).result()

    def rows(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        with store_errors(self._address):
            cursor = self._wait(self._connection.cursor(typed(sql, parameters), *parameters))
        while records := self._wait(cursor.fetch(_ROWS_AT_ONCE)):
            yield from map(tuple, records)

    def close(self) -> None:
        try:
            self._wait(self._connection.close())
        finally:
            self._thread.close()
