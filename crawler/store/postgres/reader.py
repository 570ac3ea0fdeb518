"""Read a job in PostgreSQL, from code that is not asynchronous."""

import asyncio
import threading
from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

import msgspec

from crawler.store.postgres.connection import Address, connect, store_errors, typed
from crawler.store.protocol import Row

T = TypeVar("T")
_ROWS_AT_ONCE = 2000


class PostgresReader:
    def __init__(self, address: Address) -> None:
        self._address = address
        # The caller's thread may already be running a loop, so asyncpg gets a thread of its own.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._connection = self._wait(connect(address, cursor_tuple_fraction="1"))
            self._wait(self._connection.transaction(isolation="repeatable_read", readonly=True).start())
        except BaseException:
            self._stop()
            raise

    def _wait(self, work: Awaitable[T]) -> T:
        async def run() -> T:
            return await work

        with store_errors(self._address):
            return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def rows(self, row: type[Row], sql: str, *parameters: Any) -> Iterator[Row]:
        with store_errors(self._address):
            cursor = self._wait(self._connection.cursor(typed(sql, parameters), *parameters))
        while records := self._wait(cursor.fetch(_ROWS_AT_ONCE)):
            for record in records:
                yield msgspec.convert(tuple(record), row, strict=False)

    def value(self, sql: str, *parameters: Any) -> Any:
        return self._wait(self._connection.fetchval(typed(sql, parameters), *parameters))

    def close(self) -> None:
        try:
            self._wait(self._connection.close())
        finally:
            self._stop()

    def _stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
