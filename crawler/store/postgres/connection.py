"""Connect to PostgreSQL, run statements, and tell a passing fault from a lasting one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, get_args, get_type_hints

import asyncpg
import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from crawler.errors import JobError, StoreLostError, UsageError
from crawler.store.protocol import Rows, T

# By the class of SQLSTATE: connection, rolled back, no connection slot, shut down, idle for too long.
_PASSING = ("08", "40", "53300", "57", "25P03")


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    schema: str
    shown: str  # the URL with no password


@contextmanager
def store_errors(address: Address) -> Iterator[None]:
    try:
        yield
    except asyncpg.InvalidAuthorizationSpecificationError as error:
        raise UsageError(
            f"{address.shown}: {error}. The password is never saved: put it in PGPASSWORD or ~/.pgpass."
        ) from None
    except asyncpg.PostgresError as error:
        kind = StoreLostError if (error.sqlstate or "").startswith(_PASSING) else JobError
        raise kind(f"{address.shown}: {str(error).splitlines()[0]}.") from error
    except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        raise StoreLostError(f"{address.shown} does not answer.") from error


async def connect(address: Address, **server_settings: str) -> "asyncpg.Connection[Any]":
    settings = {"search_path": address.schema, "application_name": "polite-crawler", "jit": "off", **server_settings}
    with store_errors(address):
        try:
            connection = await asyncpg.connect(address.url, timeout=10, server_settings=settings)
        except ValueError:  # its message may quote the password
            raise UsageError("--store is not a URL such as postgresql://user@host:5432/database.") from None
        # Sums of whole numbers come as `numeric`, where SQLite gives whole numbers.
        await connection.set_type_codec("numeric", schema="pg_catalog", encoder=str, decoder=_number)
    return connection


class Session:
    """Runs statements on one connection. A batch travels as one array for each column."""

    def __init__(self, address: Address, connection: "asyncpg.Connection[Any]") -> None:
        self._address, self._connection = address, connection

    async def close(self) -> None:
        self.hang_up()

    def hang_up(self) -> None:
        """Whatever is waiting for the server fails at once, and the server rolls back."""
        self._connection.terminate()

    async def script(self, sql: str) -> None:
        with store_errors(self._address):
            await self._connection.execute(sql)

    async def execute(self, sql: str, *parameters: Any, batch: Rows = None) -> None:
        await self._run(sql, parameters, batch)

    async def fetch(self, row: type[T], sql: str, *parameters: Any, batch: Rows = None) -> list[T]:
        return [msgspec.convert(tuple(each), row, strict=False) for each in await self._run(sql, parameters, batch)]

    async def value(self, sql: str, *parameters: Any) -> Any:
        records = await self._run(sql, parameters, None)
        return records[0][0] if records else None

    async def _run(self, sql: str, parameters: tuple[Any, ...], batch: Rows) -> list[Any]:
        if batch is not None and not batch:
            return []
        sql = typed(self._in_dialect(sql), parameters)
        if batch:
            sql = f"WITH batch AS ({_unnest(type(batch[0]), len(parameters) + 1)}) {sql}"
            parameters = (*parameters, *zip(*map(astuple, batch), strict=True))
        with store_errors(self._address):
            return await self._connection.fetch(sql, *parameters)

    def _in_dialect(self, sql: str) -> str:
        return sql


@cache
def _unnest(row: type[Struct], first_parameter: int) -> str:
    names = {bool: "boolean", int: "bigint", float: "float8"}
    hints = get_type_hints(row)
    types = [names.get((get_args(hints[field]) or [hints[field]])[0], "text") for field in row.__struct_fields__]
    arrays = ", ".join(f"${number}::{name}[]" for number, name in enumerate(types, first_parameter))
    return f"SELECT * FROM unnest({arrays}) AS item ({', '.join(row.__struct_fields__)})"


def _number(text: str) -> float:
    return float(text) if "." in text else int(text)


def typed(sql: str, parameters: tuple[Any, ...]) -> str:
    """SQLite takes a parameter's type from its value. This makes PostgreSQL do the same."""
    return _with_casts(sql, tuple(map(_cast_for, parameters)))


def _cast_for(value: Any) -> str:
    if isinstance(value, bool):
        return "::boolean"
    if isinstance(value, int):
        return "::int" if abs(value) < 2**31 else "::bigint"
    return "::float8" if isinstance(value, float) else "::text" if isinstance(value, str) else ""


@lru_cache(maxsize=512)
def _with_casts(sql: str, casts: tuple[str, ...]) -> str:
    return re.sub(r"\$(\d+)", lambda match: match[0] + casts[int(match[1]) - 1], sql)
