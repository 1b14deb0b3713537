"""Three nodes on one ledger, each started again on its own ports whenever it dies."""

import asyncio
import os
import random
import socket
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from msgspec import convert

from brake.admin import org, tokens
from brake.admin.client import Local, cli_actor
from brake.admin.operation import Actor, Context
from brake.ledger import keys, policy
from brake.ledger.stores.postgres import PostgresStore
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.settings.model import Settings
from tests.support.harness import Brake

NODES = 3
_CHECKOUT = Path(__file__).parents[2]
_BELOW_EPHEMERAL_PORTS = (10_000, 30_000)


class Node:
    def __init__(self, fleet, number):
        self._fleet, self._name = fleet, f"node-{number}"
        self.port, self.api_port = _free_port(), _free_port()
        self.listening = self.paused = self.killed = False

    async def run(self):
        while True:
            command = ("start", "--port", self.port, "--api-port", self.api_port, "--json")
            self.process, log = self._fleet.spawn(self._name, command)
            try:
                while self.process.poll() is None:
                    if not (self.listening or self.killed):
                        self.listening = '"listening"' in log.read_text()
                    await asyncio.sleep(0.1)
                if self.listening:
                    self._fleet.crashes.append(self._name)
            finally:
                self.process.kill()
                self.process.wait()
                self.listening = self.killed = False
                self._fleet.note_bugs(log)


def _free_port():
    """No outgoing connection can take it while its node is down."""
    while True:
        port = random.randrange(*_BELOW_EPHEMERAL_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Fleet:
    def __init__(self, root, disk, providers, postgres, relay, patches):
        """`patches` are the variables that `tests.soak.node` reads."""
        self.brake = Brake(root, providers.direct)
        self.brake.configure(providers=self.brake.settings["providers"] | providers.cloud_settings)
        self.postgres = postgres
        self.ledger_path = disk / "brake" / "ledger.db"
        self.brake.env["XDG_DATA_HOME"] = str(disk)
        self._env = patches | {"PYTHONPATH": str(_CHECKOUT)}
        if postgres:
            self.brake.env["BRAKE_DATABASE_URL"] = postgres.url()
            self._env["BRAKE_DATABASE_URL"] = postgres.url(port=relay.get("port"))
        self.nodes = [Node(self, number) for number in range(NODES)]
        self.crashes, self.bugs = [], []
        hours = 12 - datetime.now(UTC).hour  # It is noon there, so no day ends during the run.
        self.zone = timezone(timedelta(hours=hours))
        with self.store() as store:
            policy.ensure_org(store)
            admin = self.client(store)
            admin(org.set_org, timeZone=f"Etc/GMT{-hours:+d}", loop={"perMinute": 1_000_000})
            self.admin_token = admin(tokens.create_token, role="admin").token

    def store(self):
        return closing(PostgresStore(self.postgres.url()) if self.postgres else SqliteStore(self.ledger_path))

    def client(self, store, token=None):
        """Runs operations on the ledger itself, as the admin or as a key."""
        actor = cli_actor()
        if token:
            with store.read() as tx:
                key = keys.by_token(tx, token)
            actor = Actor(key.id, "key", key)
        local = Local(Context(store, actor, Path(os.devnull), Settings(), {}))
        return lambda operation, **values: local.call(operation, convert(values, operation.input))

    def spawn(self, name, command, env=None):
        """Starts `brake`, and returns its process and its log."""
        log_path = self.brake.root / f"{name}.log"
        with log_path.open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "tests.soak.node", *map(str, command)],
                env=self.brake.env | self._env | (env or {}),
                cwd=self.brake.cwd,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        return process, log_path

    def note_bugs(self, log_path):
        with log_path.open() as log:
            self.bugs += [line[:2000] for line in log if 'File \\"' in line or "Traceback" in line]

    async def any_node(self, draw):
        """One that is listening and not paused."""
        place = draw.random()
        while not (up := [node for node in self.nodes if node.listening and not node.paused]):
            await asyncio.sleep(0.1)
        return up[int(place * len(up))]
