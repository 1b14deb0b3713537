"""Runs the parts of the benchmark that are named, or all of them, and prints Markdown tables."""

import argparse
import os
import resource
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import (
    commands,
    distance,
    history,
    intercepted,
    limits,
    memory,
    promise,
    reports,
    speed,
    tunnel,
    waiters,
)
from bench.rig import LOAD_CORE, Rig

PARTS = {
    "relays": speed.relays,
    "streams": speed.streams,
    "postgres": speed.postgres,
    "distance": distance.distance,
    "memory": memory.memory,
    "million": memory.many_calls,
    "body": memory.large_body,
    "limits": limits.limits,
    "intercepted": intercepted.intercepted,
    "tunnel": tunnel.tunnel,
    "history": history.history,
    "commands": commands.commands,
    "agents": reports.agents,
    "runs": reports.runs,
    "promise": promise.promise,
    "slowdown": promise.slowdown,
    "waiters": waiters.waiters,
}

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--only", help="only these relays, with commas between")
parser.add_argument("--against", metavar="COMMIT", help="also run Brake as it was at this commit")
parser.add_argument("--seconds", type=int, default=2, help="the length of each timed run")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
if os.environ.get("BRAKE_TEST_OFFLINE") != "1":
    sys.exit("The benchmark runs other gateways, so it needs a loopback-only network namespace.")

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
os.sched_setaffinity(0, {LOAD_CORE})
for part in options.parts or PARTS:
    with tempfile.TemporaryDirectory(prefix="brake-bench-") as folder, ExitStack() as stack:
        PARTS[part](Rig(Path(folder), stack, options.seconds, options.only, options.against))
