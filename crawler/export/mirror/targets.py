"""Where each URL leads in the copy.

Invariant: none leads to a file that is known to be lacking, so links to such a file go to the live site.
"""

import sqlite3
from array import array

from crawler.export.mirror.links import mark_of

_COLUMNS = "url TEXT PRIMARY KEY, path TEXT NOT NULL"
_FRAGMENT = "fragment TEXT NOT NULL DEFAULT ''"  # that a redirect on the way gives
TARGET_TABLES = f"""
    CREATE TABLE IF NOT EXISTS targets ({_COLUMNS}) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS lacking (path TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TEMP TABLE new_targets ({_COLUMNS}, {_FRAGMENT}) WITHOUT ROWID;
    CREATE TEMP TABLE held_back ({_COLUMNS}, {_FRAGMENT}) WITHOUT ROWID;"""

_ABSENT = "FROM {} AS one WHERE NOT EXISTS (SELECT 1 FROM {} WHERE url = one.url AND path = one.path AND {})"
_LOST = _ABSENT.format("targets", "new_targets", "fragment = one.fragment")
_GAINED = _ABSENT.format("new_targets", "targets", "fragment = one.fragment")


def retarget(database: sqlite3.Connection) -> None:
    """Put `new_targets` in force. A file is out of date when a URL that it refers to has come, gone or moved."""
    execute = database.execute
    if not execute("SELECT 1 FROM pragma_table_info('targets') WHERE name = 'fragment'").fetchone():
        execute(f"ALTER TABLE targets ADD COLUMN {_FRAGMENT}")  # the copies of release 0.1.0 have none
    _hold_back_lacking(database)
    if execute("SELECT 1 FROM files WHERE source NOT NULL").fetchone():
        moved = {mark_of(url) for (url,) in execute(f"SELECT url {_LOST} UNION ALL SELECT url {_GAINED}")}
        if not moved:
            return
        database.create_function("has_moved", 1, lambda links: not moved.isdisjoint(array("I", links or b"")))
        execute("UPDATE files SET source = NULL WHERE has_moved(links)")
    execute(f"DELETE {_LOST}")
    execute("INSERT OR IGNORE INTO targets SELECT * FROM new_targets")


def _hold_back_lacking(database: sqlite3.Connection) -> None:
    database.execute("INSERT INTO new_targets SELECT * FROM held_back")
    database.execute("DELETE FROM held_back")
    database.execute("DELETE FROM lacking WHERE path NOT IN (SELECT path FROM wanted)")
    if database.execute("SELECT 1 FROM lacking").fetchone():
        database.execute("INSERT INTO held_back SELECT * FROM new_targets WHERE path IN lacking")
        database.execute("DELETE FROM new_targets WHERE path IN lacking")
