"""SQLite on systems other than this one."""

import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from crawler import JobError
from crawler.store.sqlite.database import sqlite_uri
from tests.support.web import fan


class WindowsPath(PureWindowsPath):
    def absolute(self):
        return self


async def test_an_old_sqlite_is_named_before_anything_is_made(web, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(JobError, match=r"SQLite 3\.34\.1, and a job needs 3\.35"):
        await web.crawl(web.site(fan(0)))
    assert not web.job.exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("is_unc", [False, True])
def test_a_path_opens_as_a_uri(tmp_path, is_unc):
    """Here //tmp/x is /tmp/x, so the folder tmp can stand for a server."""
    path = tmp_path / "a #1?%20é.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 7")
    uri = sqlite_uri(WindowsPath(f"/{path}") if is_unc else path, "mode=ro")
    with closing(sqlite3.connect(uri, uri=True)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (7,)
