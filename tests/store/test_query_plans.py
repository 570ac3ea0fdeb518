"""No statement of the crawl's loop may scan a table that grows with the job."""

import re
import sqlite3
from contextlib import closing

from crawler.store.sqlite.store import SqliteStore
from tests.support.web import ANY, Reply, fan, in_turn, page, redirect, text

GROWING = "urls|queued|captures|original|hosts|origins|seeds|tallies"
# These hold only what is waiting to be dealt with.
SMALL_INDEXES = "urls_to_reread|origins_with_news"


async def test_the_loop_reads_by_index(web, monkeypatch):
    statements, run = {}, SqliteStore._run

    async def recording(self, sql, parameters):
        if crawl.current_run and crawl.current_run.parts.hosts:
            statements.update([*self._put_off, (sql, parameters)])
        return await run(self, sql, parameters)

    monkeypatch.setattr(SqliteStore, "_run", recording)
    rules = web.site({"/rules": text(f"{ANY}Crawl-delay: 60")})
    other = web.site({"/": redirect("/new/", **{"Set-Cookie": "a=b"}), "*": page()}, redirect(rules.url("/rules")))
    site = web.site(
        {**fan(3), "/0": in_turn(Reply(status=500), page(other.url("/x"), body="<a rel=nofollow href=/n>"))}
    )
    for _ in range(2):
        crawl = web.prepare(site, other, max_depth=5)
        await crawl

    assert len(statements) > 15
    with closing(sqlite3.connect(web.job / "crawl.db")) as database:
        plans = {
            sql: "\n".join(row[3] for row in database.execute(f"EXPLAIN QUERY PLAN {sql}", parameters))
            for sql, parameters in statements.items()
        }
    for sql, plan in plans.items():
        scans = re.findall(rf"SCAN (?:{GROWING})\b(?!.*(?:{SMALL_INDEXES})).*|.*(?:{GROWING}) USING AUTOMATIC.*", plan)
        assert not scans, sql
    [heads] = [plan for sql, plan in plans.items() if "urls AS queued" in sql]
    assert "urls_queued (origin=? AND rank<?)" in heads
    assert "TEMP B-TREE" not in heads  # one waiting host's backlog is never sorted
    assert heads.count("CORRELATED") == 1  # the list of held ids is read once, not for each row
