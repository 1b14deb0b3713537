"""Drives calls and faults through three nodes and two sessions, then audits the ledger against the bill.

Prints one JSON object. Exits 1 if a promise was broken or the run fell short. Ctrl-C ends the traffic early,
and what ran is still audited.
"""

import argparse
import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import uvloop

from tests.soak.disk import small_disk
from tests.soak.fleet import Fleet
from tests.soak.provider import Providers
from tests.soak.run import Run
from tests.support.postgres import Postgres
from tests.support.relay import relay_process


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--store", choices=("sqlite", "postgres"), default="sqlite")
    parser.add_argument("--calls", type=int, default=250_000, help="to reach a provider, at least")
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--callers", type=int, default=400, help="on the nodes, at once")
    parser.add_argument("--cap-cents", type=int, default=100, help="each team's tightest cap")
    parser.add_argument("--database-ms", type=float, default=10, help="a round trip to PostgreSQL")
    parser.add_argument("--lease-seconds", type=float, help="in place of the nodes' own, on PostgreSQL")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=60, help="end the traffic then, and audit what ran")
    parser.add_argument("--break-lock", action="store_true", help="show that the run can fail")
    options = parser.parse_args()
    if options.break_lock and options.store != "postgres":
        parser.error("--break-lock needs --store postgres, as SQLite's lock is its own")
    if options.callers < 8 or options.cap_cents < 1:
        parser.error("it needs at least 8 callers and a cap of 1 cent")
    return options


async def soak(options, root, disk, postgres, relay):
    asked = {"SOAK_BREAK_LOCK": options.break_lock, "SOAK_LEASE_SECONDS": postgres and options.lease_seconds}
    patches = {name: str(value) for name, value in asked.items() if value}
    async with Providers(options.seed) as providers:
        fleet = Fleet(root, disk, providers, postgres, relay, patches)
        return await Run(options, fleet, providers, relay, disk).report()


def main():
    options = parse_options()
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk())
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="brake-soak-")))
        postgres = relay = None
        if options.store == "postgres":
            postgres = stack.enter_context(Postgres(durable=True, parent=disk))
            relay = stack.enter_context(relay_process(postgres.port, options.database_ms / 1000))
        report = uvloop.run(soak(options, root, disk, postgres, relay))
    print(json.dumps({"store": options.store, "seed": options.seed, **report}, indent=2))
    return bool(report["broken"])


if __name__ == "__main__":
    sys.exit(main())
