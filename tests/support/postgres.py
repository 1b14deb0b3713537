"""A PostgreSQL of the tests' own, from Debian's package, on a free loopback port."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from .needs import require
from .waiting import PATIENCE_SECONDS, wait_until

PASSWORD = "made-up-database-password"


def program(name):
    versions = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return require(str(versions[-1]) if versions else name, "apt-get install postgresql")


class Postgres:
    """Without `durable` it never waits for the disk, which only a crash of the machine would show."""

    def __init__(self, durable=False, parent=None):
        self._parent = parent
        self._durable = durable
        self._names = itertools.count(1)
        # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
        self._user = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.getuid() == 0 else {}

    def __enter__(self):
        initdb = program("initdb")
        self.folder = Path(tempfile.mkdtemp(prefix="brake-postgres-", dir=self._parent))
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, "postgres", "postgres")
        options = ["-U", "brake", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "-N"]
        self._spawn([initdb, "-D", "data", *options]).wait()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres", port=None):
        return f"postgresql://brake:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def sql(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, options=""):
        """The name of an empty database."""
        name = f"ledger_{next(self._names)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return name

    def start(self):
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_wal_size": "128MB",
            "fsync": "on" if self._durable else "off",
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        self._process = self._spawn([program("postgres"), "-D", "data", *flags])
        wait_until(self._answers, "PostgreSQL to start", 2 * PATIENCE_SECONDS)

    def stop(self, crash=True):
        """After a crash, the next start has to replay the log."""
        if self._process.poll() is None:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(PATIENCE_SECONDS)

    def revive(self):
        """Waits for the server to answer, and starts it if it gave up, as it may on a full disk."""
        wait_until(lambda: self._process.poll() is not None or self._connects(), "PostgreSQL to recover")
        if self._process.poll() is not None:
            self.start()

    def _spawn(self, command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log, **self._user)

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        return self._connects()

    def _connects(self):
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")
