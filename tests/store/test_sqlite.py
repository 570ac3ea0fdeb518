"""What holds although SQLite works in a thread of its own."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from crawler import JobError
from crawler.clock import Clock
from crawler.store.sqlite.store import SqliteStore
from tests.support.web import fan, page, text


@pytest.fixture
async def store(tmp_path):
    store = await SqliteStore.open(tmp_path / "crawl.db")
    await store.execute("CREATE TABLE t (x UNIQUE)")
    yield store
    await store.close()


async def write(store, *values):
    async with store.transaction():
        for value in values:
            await store.execute(f"INSERT INTO t VALUES ({value})")


async def test_a_failed_write_undoes_its_transaction_and_spares_the_next(store):
    with pytest.raises(JobError, match="UNIQUE"):
        await write(store, 1, 1, 2)
    await write(store, 3)
    assert await store.fetch(tuple[int], "SELECT x FROM t") == [(3,)]


async def test_a_cancelled_commit_is_all_or_nothing(store):
    has_begun, may_go_on = threading.Event(), threading.Event()
    await store._connection.create_function("slowly", 0, lambda: has_begun.set() or may_go_on.wait(10))
    writing = asyncio.create_task(write(store, "slowly()", 2))
    await asyncio.to_thread(has_begun.wait, 10)
    writing.cancel()
    asyncio.get_running_loop().call_later(0.05, may_go_on.set)
    await asyncio.wait([writing])
    assert await store.value("SELECT count(*) FROM t") in (0, 2)


async def test_a_hosts_claim_commits_before_its_first_request(web, monkeypatch):
    run, owners = SqliteStore._run, []

    async def slow_commit(self, sql, parameters):
        await asyncio.sleep(0.1 if sql == "COMMIT" else 0)
        return await run(self, sql, parameters)

    def robots(hit):
        with closing(sqlite3.connect(web.job / "crawl.db")) as database:
            owners.extend(database.execute("SELECT owner FROM hosts WHERE host = 'late.test'"))
        return text("")

    monkeypatch.setattr(SqliteStore, "_run", slow_commit)
    late = web.site({"/robots.txt": robots, "/": page()}, name="late.test")
    crawl = web.prepare(web.site(fan(50) | {"/0": page(late.url())}), scope="any", delay=0.02)
    crawl.clock = Clock()
    await crawl
    assert owners == [(1,)]
