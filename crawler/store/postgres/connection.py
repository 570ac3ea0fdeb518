"""Connect to PostgreSQL, and tell a passing fault from a lasting one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import asyncpg

from crawler.errors import JobError, StoreLostError, UsageError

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
