"""How commands and pages slow down with ten times the capped agents, and with ten times the runs."""

import statistics
import time
from contextlib import closing
from pathlib import Path

from bench.commands import seconds
from bench.rig import BRAKE, run_brake, table
from brake.ledger.stores.sqlite import SqliteStore
from tests.support import crowd
from tests.support.client import bearer, get

ROUNDS = 5


def _node(rig, fill, count):
    env = rig.brake_home(f"{fill.__name__}-{count}")
    with closing(SqliteStore(Path(env["HOME"]) / ".local/share/brake/ledger.db")) as store:
        fill(store, count)
    token = run_brake(env, "init")["adminToken"]
    node = rig.brake(env)
    node.headers = bearer(token)
    return node


def _command(line):
    return f"`brake {line}`", lambda node: seconds([BRAKE, *line.split()], node.env)


def _page(path):
    def took(node):
        started = time.perf_counter()
        assert get(f"http://127.0.0.1:{node.api_port}", path, node.headers).status == 200
        return time.perf_counter() - started

    return f"`GET {path}`", took


def _compare(rig, fill, few, target, cases):
    """The two ledgers take turns, so that a busy moment slows both."""
    nodes = [_node(rig, fill, count) for count in (few, 10 * few)]
    rows = []
    for name, case in cases:
        rounds = [[case(node) for node in nodes] for _ in range(ROUNDS)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        rows.append((name, f"{small * 1000:.0f}", f"{large * 1000:.0f}", f"{large / small:.1f}", target))
    headings = ("Report", f"{few:,}, ms", f"{10 * few:,}, ms", "Times", "Target")
    table(f"Ten times the {fill.__name__.replace('_', ' ')}", headings, rows)


def agents(rig):
    cases = (_command("status"), _command("cap set agent:agent1 --month 200"), _page("/"))
    _compare(rig, crowd.capped_agents, 100, 3, cases)


def runs(rig):
    commands = ("sessions", "sessions --agent nobody", "sessions --tag branch=main", "sessions show last")
    _compare(rig, crowd.runs, 10_000, 2, (*map(_command, commands), _page("/v1/runs?state=ended")))
