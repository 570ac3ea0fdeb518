"""A job of any size, written straight into the database.

`python -m tests.reports.large_job JOB` makes a million URLs.
"""

import asyncio
import sqlite3
import sys
import time
from contextlib import closing

from crawler.store.folder import JobFolder

_NUMBERS = "WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {})"
_HOST = "'site' || (n % :hosts) || '.test'"
_ROBOTS = "User-agent: *\n" + "".join(f"Disallow: /private/folder-{n}/\n" for n in range(30))


async def make_large_job(path, hosts, urls):
    """Half of each host's URLs are done, and one in a hundred of those was not found."""
    folder = JobFolder(path)
    folder.path.mkdir()
    await (await folder.open_store()).close()
    values = {"hosts": hosts, "done": urls // 2, "now": time.time(), "robots": _ROBOTS, "file": 2**40}
    statements = [
        "INSERT INTO passes VALUES (1, :now - 3600, NULL, FALSE)",
        """INSERT INTO runs (pass_number, session, started_at, ended_at, ending, responses, pages, bytes)
        VALUES (1, 1, :now - 3600, :now, 'stopped', :done, :done, :done * 9000)""",
        "INSERT INTO warcs VALUES (1, 1, 'warc/00001.warc.gz', 0)",
        f"""{_NUMBERS.format(hosts)} INSERT INTO hosts (host, domain, last_end, gap, gap_source, due_at, why)
        SELECT {_HOST}, {_HOST}, :now, 1, '--delay', :now + 1, '' FROM numbers""",
        """INSERT INTO origins (origin, host, domain, status, fetched_at, text)
        SELECT 'https://' || host, host, host, 200, :now, :robots FROM hosts""",
        f"""{_NUMBERS.format(urls)} INSERT INTO urls (url, origin, state, role, depth, hops, rank, via, latest)
        SELECT 'https://' || {_HOST} || '/articles/page-' || n || '.html', 'https://' || {_HOST},
            CASE WHEN n >= :done THEN 'queued' WHEN n % 101 = 100 THEN 'missing' ELSE 'fetched' END,
            1, n / :hosts, 0, n / :hosts + 1, CASE WHEN n >= :hosts THEN n - :hosts + 1 END,
            CASE WHEN n < :done THEN :file + n END FROM numbers""",
        "UPDATE urls SET capture = latest WHERE state = 'fetched'",
        """INSERT INTO captures SELECT latest, 1, latest, id, url, 1, :now - 3600 + 3600.0 * id / :done,
            CASE WHEN state = 'fetched' THEN 200 ELSE 404 END, state = 'fetched', 'text/html', 9000,
            'sha256:' || hex(randomblob(32)), hex(randomblob(24)), NULL, NULL, NULL, 'Page ' || id, 0, NULL
        FROM urls WHERE latest IS NOT NULL""",
    ]
    with closing(sqlite3.connect(folder.database)) as database, database:
        database.execute("PRAGMA cache_size = -200000")
        for statement in statements:
            database.execute(statement, values)
        database.commit()


if __name__ == "__main__":
    asyncio.run(make_large_job(sys.argv[1], 100_000, 1_000_000))
