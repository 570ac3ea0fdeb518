"""A job's state in a PostgreSQL schema of its own, which the file `store.json` names."""

import json
import re
import secrets
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from crawler.errors import JobError
from crawler.files import replacing
from crawler.store.postgres.connection import Address, Session, connect
from crawler.store.postgres.reader import PostgresReader
from crawler.store.postgres.store import PostgresStore
from crawler.store.protocol import Reader, Store


def without_password(url: str) -> str:
    start, _, query = url.partition("?")
    start = re.sub(r"(://[^:/@]*):.*@", r"\1@", start)
    kept = [each for each in query.split("&") if each and "password" not in each.partition("=")[0]]
    return f"{start}?{'&'.join(kept)}" if kept else start


class PostgresDatabase:
    def __init__(self, pointer: Path, url: str | None) -> None:
        """A `url` beats the saved one, since it may hold the password, or be this machine's way there."""
        self._pointer = pointer
        self._url = url
        self._new_schema = f"crawl_{secrets.token_hex(6)}"

    @property
    def _address(self) -> Address:
        saved = {"url": self._url, "schema": self._new_schema}
        try:
            if self._pointer.exists():
                saved = json.loads(self._pointer.read_bytes())
            url, schema = self._url or saved["url"] or "", saved["schema"] or ""
            if urlsplit(url).scheme and re.fullmatch(r"[a-z0-9_]+", schema):
                return Address(url, schema, without_password(url))
        except (ValueError, KeyError, TypeError):
            pass
        raise JobError(f"{self._pointer} does not name a database and a schema. Restore it from a backup.")

    @property
    def url(self) -> str:
        return self._address.url

    def __str__(self) -> str:
        return f"the schema {self._address.schema} in {self._address.shown}"

    def has_tables(self) -> bool:
        with closing(self.reader()) as reader:
            return any(reader.rows("SELECT 1 WHERE to_regclass('meta') IS NOT NULL"))

    def has_workers(self) -> bool:
        with closing(self.reader()) as reader:
            return any(reader.rows("SELECT 1 FROM workers WHERE lease_until > now()"))

    def reader(self) -> Reader:
        return PostgresReader(self._address)

    async def open_store(self) -> Store:
        address = self._address
        if not self._pointer.exists():
            with replacing(self._pointer, sync=True) as file:
                file.write(json.dumps({"url": address.shown, "schema": address.schema}).encode())
        return await PostgresStore.open(address)

    async def drop(self) -> None:
        session = Session(address := self._address, await connect(address))
        try:
            await session.script(f"DROP SCHEMA IF EXISTS {address.schema} CASCADE")
        finally:
            await session.close()
