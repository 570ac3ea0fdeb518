"""A writer's connection to PostgreSQL. Batches travel as one array for each column."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, Self, get_args, get_type_hints

import asyncpg
import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from crawler.model import Task
from crawler.store.postgres.connection import Address, connect, store_errors, typed
from crawler.store.postgres.team import TEAM_TABLES, PostgresTeam
from crawler.store.protocol import Row
from crawler.store.schema import FORMAT, TABLES
from crawler.store.urls import TASK_COLUMNS

_COUNT = """
    INSERT INTO tallies SELECT origin, state, role & 1, marks, sum(step) FROM ({rows}) AS steps GROUP BY 1, 2, 3, 4
    ON CONFLICT (origin, state, is_page, marks) DO UPDATE SET urls = tallies.urls + excluded.urls; RETURN NULL;"""
_IN, _OUT = "SELECT *, 1 AS step FROM new_rows", "SELECT *, -1 FROM old_rows"
_KEY = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
_CREATE = f"""
    {TABLES.format(key=_KEY, place="BIGINT PRIMARY KEY", clustered="")}
    {TEAM_TABLES}
    -- The longest URLs do not fit in a B-tree.
    CREATE UNIQUE INDEX urls_are_distinct ON urls (md5(url));
    CREATE INDEX urls_by_url ON urls USING hash (url);
    CREATE FUNCTION count_new() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {_COUNT.format(rows=_IN)} END $$;
    CREATE FUNCTION count_changed() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {_COUNT.format(rows=f"{_IN} UNION ALL {_OUT}")} END $$;
    CREATE TRIGGER count_new AFTER INSERT ON urls REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION count_new();
    CREATE TRIGGER count_changed AFTER UPDATE ON urls REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
        EXECUTE FUNCTION count_changed();
    INSERT INTO meta VALUES ('format', '{FORMAT}');"""

_QUEUE_HEADS = f"""
    SELECT {TASK_COLUMNS} FROM unnest($3::text[]) AS hungry (origin)
    CROSS JOIN LATERAL (
        SELECT * FROM urls
        WHERE urls.origin = hungry.origin AND state = 'queued' AND rank <= $2
            AND id NOT IN (SELECT unnest($4::bigint[]))
        ORDER BY rank, id LIMIT $1) AS urls
    LEFT JOIN captures ON captures.id = urls.capture ORDER BY urls.rank, urls.id"""


class PostgresStore:
    def __init__(self, address: Address, connection: "asyncpg.Connection[Any]") -> None:
        self.team = PostgresTeam(self)
        self._address = address
        self._connection = connection

    @classmethod
    async def open(cls, address: Address) -> Self:
        """Creates the schema if it is not there."""
        store = cls(address, await connect(address))
        try:
            if not await store.value("SELECT to_regclass('meta') IS NOT NULL"):
                await store.script(f"CREATE SCHEMA IF NOT EXISTS {address.schema}; {_CREATE}")
        except BaseException:
            await store.close()
            raise
        return store

    async def close(self) -> None:
        self.hang_up()

    def hang_up(self) -> None:
        """Whatever is waiting for the server fails at once, and the server rolls back."""
        self._connection.terminate()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        await self.script("BEGIN")
        try:
            async with self.team.under_lease():
                yield
                await self.script("COMMIT")
        except BaseException:
            self.hang_up()
            raise

    async def script(self, sql: str) -> None:
        with store_errors(self._address):
            await self._connection.execute(sql)

    async def execute(self, sql: str, *parameters: Any, batch: Sequence[Struct] | None = None) -> None:
        await self._run(sql, parameters, batch)

    async def fetch(
        self, row: type[Row], sql: str, *parameters: Any, batch: Sequence[Struct] | None = None
    ) -> list[Row]:
        return [msgspec.convert(tuple(each), row, strict=False) for each in await self._run(sql, parameters, batch)]

    async def value(self, sql: str, *parameters: Any) -> Any:
        records = await self._run(sql, parameters, None)
        return records[0][0] if records else None

    async def queue_heads(self, origins: list[str], held: list[int], limit: int, max_rank: int) -> list[Task]:
        return await self.fetch(Task, _QUEUE_HEADS, limit, max_rank, origins, held) if origins else []

    async def _run(self, sql: str, parameters: tuple[Any, ...], batch: Sequence[Struct] | None) -> list[Any]:
        if batch is not None and not batch:
            return []
        sql = typed(_in_dialect(sql, self.team.run), parameters)
        if batch:
            sql = f"WITH batch AS ({_unnest(type(batch[0]), len(parameters) + 1)}) {sql}"
            parameters = (*parameters, *zip(*map(astuple, batch), strict=True))
        with store_errors(self._address):
            return await self._connection.fetch(sql, *parameters)


@cache
def _in_dialect(sql: str, run: int | None) -> str:
    ours = "TRUE" if run is None else rf"slot_of(\1) IN (SELECT slot FROM leases WHERE owner = {run} AND NOT leaving)"
    return re.sub(r"\bours\(([\w.]+)\)", ours, sql).replace("ON CONFLICT (url)", "ON CONFLICT (md5(url))")


@cache
def _unnest(row: type[Struct], first_parameter: int) -> str:
    names = {bool: "boolean", int: "bigint", float: "float8"}
    hints = get_type_hints(row)
    types = [names.get((get_args(hints[field]) or [hints[field]])[0], "text") for field in row.__struct_fields__]
    arrays = ", ".join(f"${number}::{name}[]" for number, name in enumerate(types, first_parameter))
    return f"SELECT * FROM unnest({arrays}) AS item ({', '.join(row.__struct_fields__)})"
