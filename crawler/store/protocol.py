"""What the engine and the views need from a database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from crawler.model import Task
from crawler.store.team import Team

Row = TypeVar("Row")  # a tuple type, or a Struct with `array_like=True`


class Name(Struct, frozen=True, array_like=True, gc=False):
    """A batch row of one text."""

    name: str


class Id(Struct, frozen=True, array_like=True, gc=False):
    """A batch row of one number."""

    id: int


class Store(Protocol):
    """The one writer's connection. Parameters are `$1`, `$2`, …, and `batch` appears as a table."""

    @property
    def team(self) -> Team: ...

    def transaction(self) -> AbstractAsyncContextManager[None]: ...

    async def execute(self, sql: str, *parameters: Any, batch: Sequence[Struct] | None = None) -> None:
        """Does nothing for an empty batch. In a transaction, its error may be raised by a later call."""

    async def fetch(
        self, row: type[Row], sql: str, *parameters: Any, batch: Sequence[Struct] | None = None
    ) -> list[Row]: ...

    async def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, or None."""

    async def queue_heads(self, origins: list[str], held: list[int], limit: int, max_rank: int) -> list[Task]:
        """For each origin, its next `limit` queued URLs, in order, less those whose ids are `held`."""

    async def close(self) -> None: ...


class Reader(Protocol):
    """A read-only snapshot, which neither waits for a running crawl nor holds it up."""

    def rows(self, row: type[Row], sql: str, *parameters: Any) -> Iterator[Row]:
        """Streams, and may be nested."""

    def value(self, sql: str, *parameters: Any) -> Any: ...

    def close(self) -> None: ...


class Database(Protocol):
    """Where a job's state is. As text, it is a name fit for a message."""

    def has_tables(self) -> bool: ...

    def has_workers(self) -> bool:
        """Whether any process is at work that does not hold the job folder's lock."""

    def reader(self) -> Reader: ...

    async def open_store(self) -> Store:
        """Creates the tables if they are not there."""


def columns(row: type[Struct], table: str = "") -> str:
    return ", ".join(f"{table}.{name}" if table else name for name in row.__struct_fields__)
