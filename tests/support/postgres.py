"""A real PostgreSQL server in a temporary folder, on loopback, with a password."""

import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.processes import free_port

PASSWORD = "s3cr3t-of-the-database"


def postgres_programs():
    """The folder that holds initdb and pg_ctl, or None."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, *options):
        self.folder = Path(tempfile.mkdtemp(prefix="crawler-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self.port = free_port()
        self.url = f"postgresql://crawler:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self._options = " ".join([f"-h 127.0.0.1 -p {self.port} -k {self.folder}", *options])
        self._run("initdb", "-U", "crawler", "-A", "md5", "--pwfile=password", "--no-sync", "-E", "UTF8", "--no-locale")
        self.start()

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "-o", self._options, "start")

    def crash(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)
