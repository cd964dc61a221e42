"""A throw-away Postgres, from the installed binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

from tests.support.disk import small_disk
from tests.support.server import eventually, free_port


def binaries():
    """The folder that holds initdb, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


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
        # Only the superuser is trusted, so that a wrong password can be tried.
        rules = "host all ordinate 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        Path(self._folder, "pg_hba.conf").write_text(rules)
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
        self.execute(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def execute(self, url, *statements):
        with psycopg.connect(url, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def create_role(self, url):
        """A role with a password and no privileges, and `url` for that role."""
        role = f"role_{uuid4().hex}"
        self.execute(url, f"CREATE ROLE {role} LOGIN PASSWORD '{self.PASSWORD}'")
        return role, url.replace("//ordinate:", f"//{role}:")

    @contextmanager
    def read_only(self):
        """As during a failover: open sessions stay, and refuse to write."""
        setting, url = "default_transaction_read_only", self._url("postgres")
        self.execute(url, f"ALTER SYSTEM SET {setting} = on", "SELECT pg_reload_conf()")
        try:
            yield
        finally:
            self.execute(url, f"ALTER SYSTEM RESET {setting}", "SELECT pg_reload_conf()")

    @contextmanager
    def pooled(self, url):
        """`url` by way of PgBouncer, which gives each transaction the next of a few sessions."""
        port, folder = free_port(), Path(self._folder)
        (folder / "pooler-users").write_text(f'"{urlsplit(url).username}" "{self.PASSWORD}"\n')
        (folder / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = pooler-users\n"
            "pool_mode = transaction\ndefault_pool_size = 6\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([pgbouncer(), "--quiet", "pooler.ini"], user=self._user, cwd=folder) as pooler:
            try:
                eventually(lambda: _is_listening(port))
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    @contextmanager
    def table_on_small_disk(self, url, table):
        """Keep a table on a file system that has 2 MB to spare."""
        with psycopg.connect(url) as connection:
            (size,) = connection.execute("SELECT pg_total_relation_size(%s)", [table]).fetchone()
        with small_disk(size + (2 << 20)) as folder:
            shutil.chown(folder, self._user)
            self.execute(
                url,
                f"CREATE TABLESPACE small LOCATION '{folder}'",
                f"ALTER TABLE {table} SET TABLESPACE small",
            )
            yield
            self.execute(url, f"ALTER TABLE {table} SET TABLESPACE pg_default", "DROP TABLESPACE small")

    def _url(self, name):
        return f"postgresql://ordinate:{self.PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [binaries() / program, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
