"""Sends load with wrk, and fails unless every reply was a success."""

import itertools
import json
import statistics
import subprocess
import time
from dataclasses import dataclass

from bench.bodies import SERIAL, Conversations
from tests.support.client import Request

CONNECTIONS = 32
ROUNDS = 5
CALLS_FOR_EACH = 4
_runs = itertools.count()

_SCRIPT = """
local head, opening, closing = %(head)s, %(opening)s, %(closing)s
local turns, marked, agents, serial, calls = %(turns)s, %(marked)s, {}, 0, 0
local function begin(turns_had)
    serial = serial + 1
    local agent = {id = string.format("%%04d%%012d", %(run)d, serial), turn = turns_had}
    agent.parts = {"", (opening:gsub("%(serial)s", agent.id))}
    for turn = 1, turns_had do agent.parts[turn + 2] = turns[turn]:gsub("%(serial)s", agent.id) end
    return agent
end
for place = 1, %(agents)d do agents[place] = begin(math.floor((place - 1) * #turns / %(agents)d)) end
function request()
    calls = calls + 1
    local place = calls %% #agents + 1
    if agents[place].turn == #turns then agents[place] = begin(0) end
    local agent = agents[place]
    local parts, turn, length = agent.parts, agent.turn + 1, 0
    parts[turn + 2], parts[turn + 3] = marked[turn]:gsub("%(serial)s", agent.id), closing
    for part = 2, #parts do length = length + #parts[part] end
    parts[1] = head .. "Content-Length: " .. length .. "\\r\\n\\r\\n"
    local text = table.concat(parts)
    parts[turn + 2], agent.turn = turns[turn]:gsub("%(serial)s", agent.id), turn
    return text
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


def _as_conversations(body):
    """A plain body is a conversation of one call."""
    return body if isinstance(body, Conversations) else Conversations(1, body, [""], [""], "")


def _in_lua(value):
    if isinstance(value, list):
        return "{" + ",".join(map(_in_lua, value)) + "}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value


def drive(rig, relay, body, connections=CONNECTIONS, seconds=None):
    talks = _as_conversations(body)
    headers = relay.headers | {"Host": f"127.0.0.1:{relay.port}"}
    head = "POST /v1/messages HTTP/1.1\r\n" + "".join(
        f"{name}: {value}\r\n" for name, value in headers.items()
    )
    values = {name: _in_lua(value) for name, value in (vars(talks) | {"head": head}).items()}
    script = rig.folder / "load.lua"
    script.write_text(_SCRIPT % (values | {"run": next(_runs), "serial": SERIAL}), encoding="utf-8")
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
    talks = _as_conversations(body)
    for relay in relays.values():  # A first call can take longer than a whole run.
        first = (talks.opening + talks.closing).replace(SERIAL, f"first {next(_runs)}").encode()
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
