"""Sends load with wrk, and fails unless every reply was a success."""

import itertools
import json
import statistics
import subprocess
import time
from dataclasses import dataclass

from bench.bodies import SERIAL
from tests.support.client import Request

CONNECTIONS = 32
ROUNDS = 5
CALLS_FOR_EACH = 4
_runs = itertools.count()

_SCRIPT = """
local function read(path) return io.open(path, "rb"):read("*a") end
local before, after, serial = read(%(before)s), read(%(after)s), 0
function request()
    serial = serial + 1
    return before .. string.format("%%04d%%012d", %(run)d, serial) .. after
end
function done(summary, latency)
    local e = summary.errors
    print(string.format("[%%d,%%d,%%d,%%d,%%d]", summary.requests, summary.duration, latency:percentile(50),
        latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass
class Result:
    calls: int
    per_second: float
    p50_us: float
    p99_us: float
    cpu_us: float
    """The relay's, for each call."""


def drive(rig, relay, body, connections=CONNECTIONS, seconds=None):
    before, after = (part.encode() for part in body.split(SERIAL))
    headers = relay.headers | {
        "Host": f"127.0.0.1:{relay.port}",
        "Content-Length": len(before) + 16 + len(after),
    }
    head = "POST /v1/messages HTTP/1.1\r\n" + "".join(
        f"{name}: {value}\r\n" for name, value in headers.items()
    )
    (rig.folder / "before").write_bytes(f"{head}\r\n".encode() + before)
    (rig.folder / "after").write_bytes(after)
    paths = {name: json.dumps(str(rig.folder / name)) for name in ("before", "after")}
    script = rig.folder / "load.lua"
    script.write_text(_SCRIPT % (paths | {"run": next(_runs)}))
    command = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{seconds or rig.seconds}s",
        "--timeout=60s",
        "-s",
        script,
        relay.url,
    ]
    cpu = relay.cpu_seconds()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    cpu = relay.cpu_seconds() - cpu
    calls, micros, p50, p99, errors = json.loads(output.splitlines()[-1])
    assert calls and not errors, output
    return Result(calls, calls * 1e6 / micros, p50, p99, cpu * 1e6 / calls)


def median(results):
    return Result(*map(statistics.median, zip(*(vars(result).values() for result in results), strict=True)))


def measure(rig, relays, body, connections=CONNECTIONS):
    """For each of the named relays, the median of several runs. They take turns, after a run to warm up."""
    for relay in relays.values():  # A first call can take longer than a whole run.
        first = body.replace(SERIAL, f"first {next(_runs)}").encode()
        assert Request(relay.url, "/v1/messages", first, relay.headers).send().status == 200
    warm = {name: drive(rig, relay, body, 1, seconds=1) for name, relay in relays.items()}

    def run(name):
        # A slow relay gets long enough for each connection to make a few calls.
        seconds = max(rig.seconds, round(CALLS_FOR_EACH * connections / warm[name].per_second))
        result = drive(rig, relays[name], body, connections, seconds)
        time.sleep(connections / result.per_second)  # The calls that wrk left behind.
        return result

    turns = [{name: run(name) for name in relays} for _ in range(ROUNDS)]
    return {name: median([turn[name] for turn in turns]) for name in relays}
