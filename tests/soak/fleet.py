"""Three nodes on one ledger, each started again whenever it dies, and the keys that they share."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec import convert

from brake.admin import caps, keys, org
from brake.admin.client import Local, cli_actor
from brake.admin.operation import Context
from brake.core.money import MICRO
from brake.core.scopes import AGENT, Scope
from brake.ledger import policy
from brake.ledger.stores.postgres import PostgresStore
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.settings.model import Settings
from tests.support.harness import Brake

NODES = 3
KEYS_PER_AGENT = 4
AGENT_CAP_PERCENT = 90  # Of its keys' caps together, so that both kinds are reached.


@dataclass(frozen=True)
class Account:
    key_id: str
    token: str
    agent: str
    cap_micros: int

    @property
    def agent_cap_micros(self):
        return self.cap_micros * KEYS_PER_AGENT * AGENT_CAP_PERCENT // 100

    @property
    def provider_key(self):
        """The provider bills by this."""
        return f"sk-made-up-{self.key_id}"


class Node:
    def __init__(self, brake, number, env):
        self._brake, self._number, self._env = brake, number, env
        self.url = None
        """None while it starts."""
        self.paused = False
        self.killed = False
        self.crashes = 0
        self.errors = []

    async def run(self):
        command = ("-m", "tests.soak.node", "start", "--port", "0", "--api-port", "0", "--json")
        while True:
            log_path = self._brake.root / f"node-{self._number}.log"
            with log_path.open("w") as log:
                self.process = subprocess.Popen(
                    [sys.executable, *command],
                    env=self._brake.env | self._env,
                    cwd=Path(__file__).parents[2],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                )
            try:
                while self.process.poll() is None:
                    if self.url is None and not self.killed:
                        self.url = _listening_at(log_path)
                    await asyncio.sleep(0.1)
                self.crashes += self.url is not None and not self.killed
            finally:
                self.process.kill()
                self.process.wait()
                self.url, self.killed = None, False
                with log_path.open() as log:
                    self.errors += [line[:2000] for line in log if 'File \\"' in line or "Traceback" in line]


def _listening_at(log_path):
    with log_path.open() as log:
        line = log.readline()
    return json.loads(line)["proxyUrl"] if '"listening"' in line and line.endswith("\n") else None


class Fleet:
    def __init__(self, root, disk, provider, postgres, relay, break_lock):
        self.brake = Brake(root, provider)
        self.postgres = postgres
        self.ledger_path = disk / "brake" / "ledger.db"
        self.brake.env["XDG_DATA_HOME"] = str(disk)
        env = {"SOAK_BREAK_LOCK": "1"} if break_lock else {}
        if postgres:
            self.brake.env["BRAKE_DATABASE_URL"] = postgres.url()
            env["BRAKE_DATABASE_URL"] = postgres.url(port=relay.get("port"))
        self.nodes = [Node(self.brake, number, env) for number in range(NODES)]

    def store(self):
        return closing(PostgresStore(self.postgres.url()) if self.postgres else SqliteStore(self.ledger_path))

    def open_accounts(self, count, cap_micros):
        # On PostgreSQL a node's clock must not move a window. On SQLite that clock is the only one.
        period = "day" if self.postgres else "total"
        accounts = []
        with self.store() as store:
            policy.ensure_org(store)
            admin = Local(Context(store, cli_actor(), Path(os.devnull), Settings(), {}))

            def call(operation, **values):
                return admin.call(operation, convert(values, operation.input))

            call(org.set_org, timeZone=f"Etc/GMT{datetime.now(UTC).hour - 12:+d}")  # It is noon there.
            for number in range(count):
                agent = f"agent-{number // KEYS_PER_AGENT}"
                key = call(keys.create_key, name=agent, agentId=agent, **{f"{period}Micros": cap_micros})
                accounts.append(Account(key.id, key.token, agent, cap_micros))
            for first in accounts[::KEYS_PER_AGENT]:
                amounts = {"total": first.agent_cap_micros * MICRO}
                caps.store_caps(admin.context, Scope(AGENT, first.agent), amounts, False)
        return accounts
