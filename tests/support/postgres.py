"""A throw-away Postgres, from the installed binaries."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.server import free_port


def binaries():
    """The folder that holds initdb, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    PASSWORD = "not-for-the-logs"

    def __enter__(self):
        # Postgres refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = tempfile.mkdtemp(prefix="ordinate-pg-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._run("initdb", "--username=ordinate", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if Path(self._folder, "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", "-l", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def create_database(self):
        name = f"db_{uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    @contextmanager
    def small_disk(self, url, table):
        """Keep a table on a file system that has 2 MB to spare. Gives whether one could be mounted."""
        with tempfile.TemporaryDirectory() as folder, psycopg.connect(url, autocommit=True) as connection:
            (size,) = connection.execute("SELECT pg_total_relation_size(%s)", [table]).fetchone()
            mount = ["mount", "-t", "tmpfs", "-o", f"size={size + (2 << 20)}", "tmpfs", folder]
            if not self._user or subprocess.run(mount).returncode:
                yield False
                return
            try:
                shutil.chown(folder, self._user)
                connection.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
                connection.execute(f"ALTER TABLE {table} SET TABLESPACE small")
                yield True
                connection.execute(f"ALTER TABLE {table} SET TABLESPACE pg_default")
                connection.execute("DROP TABLESPACE small")
            finally:
                subprocess.run(["umount", "--lazy", folder], check=True)

    def _url(self, name):
        return f"postgresql://ordinate:{self.PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [binaries() / program, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
