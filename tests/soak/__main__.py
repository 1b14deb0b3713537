"""Drives calls and faults through three nodes, then audits the ledger against the provider's bill.

Prints one JSON object. Exits 1 if a promise was broken.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import uvloop

from brake.ledger.store import scalar
from tests.soak.audit import audit
from tests.soak.disk import small_disk
from tests.soak.faults import Faults
from tests.soak.fleet import Fleet
from tests.soak.provider import BillingProvider
from tests.soak.traffic import Traffic
from tests.support.postgres import Postgres
from tests.support.relay import relay_process

_RELEASE_SECONDS = 40
_FEWEST_CALLS_PER_CENT = 6


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--store", choices=("sqlite", "postgres"), default="sqlite")
    parser.add_argument("--calls", type=int, default=100_000, help="to reach the provider, at least")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--cap-cents", type=int, default=25, help="for each key")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=30, help="fail if the traffic takes longer")
    parser.add_argument("--break-lock", action="store_true", help="show that the run can fail")
    options = parser.parse_args()
    if options.break_lock and options.store != "postgres":
        parser.error("--break-lock needs --store postgres, as SQLite's lock is its own")
    return options


async def drive(options, fleet, provider, traffic, faults):
    """Returns what kept the run from its end, if anything did."""

    async def forwarded(count):
        while len(provider.received) < count and not calling.done():
            await asyncio.sleep(0.05)

    def holds():
        with fleet.store() as store, store.read() as tx:
            return scalar(tx, "SELECT COUNT(*) FROM holds")

    unfinished = []
    nodes = [asyncio.create_task(node.run()) for node in fleet.nodes]
    calling = asyncio.create_task(traffic.run())
    try:
        try:
            async with asyncio.timeout(options.minutes * 60):
                for number in range(1, options.faults + 1):
                    await forwarded(options.calls * number // (options.faults + 1))
                    await faults.next()
                    if number % 10 == 0:
                        print(f"{number} faults, {len(provider.received)} calls", file=sys.stderr)
                await forwarded(options.calls)
        except TimeoutError:
            unfinished.append("out of time")
        if calling.done():
            unfinished.append("out of keys")
        traffic.stopping = True
        await asyncio.gather(calling, faults.finish())
        deadline = time.monotonic() + _RELEASE_SECONDS
        while (holds() or provider.active_streams) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        await asyncio.sleep(1)  # A node that has just woken replaces what was charged in its absence.
    finally:
        for task in nodes:
            task.cancel()
        await asyncio.gather(*nodes, return_exceptions=True)
    return unfinished


def main():
    options = parse_options()
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk())
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="brake-soak-")))
        postgres = relay = None
        if options.store == "postgres":
            postgres = stack.enter_context(Postgres(durable=True, parent=disk))
            relay = stack.enter_context(relay_process(postgres.port))
        provider = stack.enter_context(BillingProvider(options.seed))
        fleet = Fleet(root, disk, provider, postgres, relay, options.break_lock)
        keys = options.calls // (options.cap_cents * _FEWEST_CALLS_PER_CENT) + 100
        accounts = fleet.open_accounts(keys, options.cap_cents * 10_000)
        traffic = Traffic(options.seed, fleet.nodes, accounts)
        faults = Faults(options.seed, fleet, provider, relay, disk)
        started = time.monotonic()
        unfinished = uvloop.run(drive(options, fleet, provider, traffic, faults))
        seconds = round(time.monotonic() - started)
        figures, broken = audit(fleet, provider, accounts)
    if unfinished:
        broken["unfinished"] = unfinished
    report = {"store": options.store, "seed": options.seed, "seconds": seconds, **figures}
    report |= {"faults": faults.counts, "callersSaw": traffic.outcomes}
    report["broken"] = {
        promise: {"count": len(cases), "first": cases[:3]} for promise, cases in broken.items()
    }
    print(json.dumps(report, indent=2))
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
