"""Three workers on one PostgreSQL, with and without faults, and what a page costs the database."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import CRAWLER, report
from benchmarks.webs import pages_in, serving, small_site, too_soon
from crawler import Job
from tests.support.postgres import PASSWORD, Postgres

Workers = list[subprocess.Popen[bytes]]


def _cpu_seconds(server: Postgres) -> float:
    """The server's own time, and that of the backends that have ended."""
    pid = (server.folder / "data" / "postmaster.pid").read_text().split()[0]
    processes = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    fields = [Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:15] for each in processes]
    return sum(int(ticks) for each in fields for ticks in each) / os.sysconf("SC_CLK_TCK")


def _freeze(workers: Workers, server: Postgres) -> None:
    workers[-1].send_signal(signal.SIGSTOP)
    time.sleep(20)
    workers[-1].send_signal(signal.SIGCONT)


def _restart(workers: Workers, server: Postgres) -> None:
    server.crash()
    time.sleep(3)
    server.start()


FAULTS: dict[str, Callable[[Workers, Postgres], None] | None] = {
    "no fault": None,
    "one killed": lambda workers, server: workers[-1].kill(),
    "one frozen for 20 s": _freeze,
    "database restarted": _restart,
}


def cluster(folder: Path) -> None:
    """three workers, and hosts of 20 real pages with Crawl-delay: 1"""
    names, server = [f"site{number}.test" for number in range(2000)], Postgres()
    os.environ["PGPASSWORD"] = PASSWORD
    try:
        with serving(folder, names, f"server {{ listen 80 backlog=8192; {small_site(folder)} }}") as web:
            for number, (hosts, fault) in enumerate([*((300, fault) for fault in FAULTS), (2000, "no fault")]):
                web.seeds.write_text("".join(f"http://{name}/index.html\n" for name in names[:hosts]))
                job, cpu, began = folder / f"job{number}", _cpu_seconds(server), time.time()
                shared = ["--store", server.url, "--out", str(job), "--quiet"]
                commands = [["crawl", "--seeds", str(web.seeds)], ["worker"], ["worker"]]
                workers = [subprocess.Popen([CRAWLER, *each, *shared], stderr=subprocess.DEVNULL) for each in commands]
                if cause := FAULTS[fault]:
                    time.sleep(7)
                    cause(workers, server)
                statuses, took, hits = [worker.wait() for worker in workers], time.time() - began, web.take_hits()
                audit = subprocess.run([CRAWLER, "audit", job], capture_output=True).returncode
                last, pause = {}, 0.0
                for hit in hits:
                    pause, last[hit.host] = max(pause, hit.start - last.get(hit.host, hit.start)), hit.start
                figures = [f"{took:.0f} s", f"{pages_in(hits):,} pages", f"{too_soon(hits)} too soon"]
                figures += [f"longest pause {pause:.0f} s", f"exits {statuses}", f"audit {audit}"]
                report(f"{hosts} hosts, {fault}", *figures)
                if not cause:
                    _report_cost(Job(job), (_cpu_seconds(server) - cpu) / pages_in(hits), pages_in(hits))
    finally:
        server.close()


def _report_cost(job: Job, cpu: float, pages: int) -> None:
    with job.catalog() as catalog:
        shares = [count for (count,) in catalog.reader.rows("SELECT pages FROM runs")]
        [(size,)] = catalog.reader.rows(
            "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = current_schema()"
        )
    report("", f"pages by worker {shares}", f"database: {cpu * 1e6:.0f} µs CPU and {size / pages:.0f} bytes a page")
