"""Ways to reach PostgreSQL: through a real PgBouncer, and by URLs written for libpq."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import asyncpg
import pytest

from crawler import JobError, UsageError
from tests.support.postgres import PASSWORD
from tests.support.processes import free_port, wait_until
from tests.support.web import fan


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def pgbouncer(postgres, need):
    """Starts one with the given settings, and returns its URL."""
    program = need(shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin"), "pgbouncer")

    def start(**settings):
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "auth_file": "users"}
        lines = ["[databases]", f"postgres = host=127.0.0.1 port={postgres.port}", "[pgbouncer]", "auth_type = md5"]
        (folder / "pool.ini").write_text("\n".join([*lines, *(f"{key} = {value}" for key, value in settings.items())]))
        (folder / "users").write_text(f'"crawler" "{PASSWORD}"\n')
        if user := "nobody" if os.geteuid() == 0 else None:  # it refuses to run as root
            shutil.chown(folder, user)
        process = stack.enter_context(subprocess.Popen([program, "-q", "pool.ini"], cwd=folder, user=user))
        stack.callback(process.kill)
        wait_until(lambda: is_listening(port))
        return postgres.url.replace(f":{postgres.port}/", f":{port}/")

    with ExitStack() as stack:
        yield start


async def test_a_job_runs_and_is_read_through_a_pool_of_sessions(web, pgbouncer):
    web.store = pgbouncer(pool_mode="session")
    await web.crawl(site := web.site(fan(3)), max_pages=2)
    assert (await web.resume()).exit_status == 0
    assert len(site.paths) == len(list(web.open().pages())) == 4


@pytest.mark.parametrize("more", [{}, {"server_round_robin": 1}, {"default_pool_size": 1}], ids=str)
@pytest.mark.parametrize("warm", [0, 2])
async def test_a_pool_of_transactions_is_refused_and_left_as_it_was(web, pgbouncer, more, warm):
    web.store = pgbouncer(pool_mode="transaction", **more)
    others = [await asyncpg.connect(web.store) for _ in range(min(warm, more.get("default_pool_size", warm)))]
    for step in ("BEGIN", "COMMIT"):
        for other in others:
            await other.execute(step)
    with pytest.raises(UsageError, match="pool_mode to session") as refusal:
        await web.crawl(site := web.site(fan(0)))
    assert site.hits == [] and PASSWORD not in str(refusal.value)
    for other in others:
        assert await other.execute("SELECT FROM pg_prepared_statements") == "SELECT 0"
        assert await other.execute("SELECT FROM pg_settings WHERE setting LIKE 'crawl\\_%'") == "SELECT 0"
        await other.close()


async def test_a_pool_of_statements_is_refused(web, pgbouncer):
    web.store = pgbouncer(pool_mode="statement")
    with pytest.raises(UsageError, match="pool_mode to session"):
        await web.crawl(web.site(fan(0)))


@pytest.mark.parametrize("query", ["connect_timeout=5", "sslmode=disable&connect_timeout=0"])
async def test_a_url_may_have_a_connect_timeout(web, postgres, query):
    web.store = f"{postgres.url}?{query}"
    await web.crawl(web.site(fan(0)))
    assert len(list(web.open().pages())) == 1


async def test_a_silent_server_is_given_up_after_the_connect_timeout(web, monkeypatch):
    connect, timeouts = asyncpg.connect, []
    monkeypatch.setattr(
        asyncpg, "connect", lambda url, **more: timeouts.append(more["timeout"]) or connect(url, **more)
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        web.store = f"postgresql://crawler@127.0.0.1:{silent.getsockname()[1]}/jobs?connect_timeout=1"
        with pytest.raises(JobError, match="does not answer"):
            await web.crawl(web.site(fan(0)))
    assert timeouts == [1]
