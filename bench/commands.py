"""How long commands take to run, against the time that Python takes to import aiohttp."""

import statistics
import subprocess
import sys
import time

from bench.rig import BRAKE, KEY, table

RUNS = 21


def seconds(command, env):
    started = time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - started


def commands(rig):
    env = rig.brake_home(TAVILY_API_KEY=KEY)
    relay = rig.brake(env)
    keyed = env | {"BRAKE_URL": relay.url, "BRAKE_KEY": relay.headers["x-api-key"]}
    keyed |= {"BRAKE_API_URL": f"http://127.0.0.1:{relay.api_port}"}
    cases = {
        '`python -c "import aiohttp"`': lambda _: seconds([sys.executable, "-c", "import aiohttp"], env),
        "`brake session -- true`": lambda _: seconds([BRAKE, "session", "--", "true"], env),
        "`brake status --line`": lambda _: seconds([BRAKE, "status", "--line"], env),
        "`brake status --line`, with a key on a server": lambda _: seconds(
            [BRAKE, "status", "--line"], keyed
        ),
        "`brake search tavily QUERY`": lambda run: seconds(
            [BRAKE, "search", "tavily", f"query {run}"], keyed
        ),
    }
    runs = [[case(run) for case in cases.values()] for run in range(RUNS)]
    medians = [statistics.median(times) for times in zip(*runs, strict=True)]
    rows = (
        (name, f"{taken * 1000:.0f}", f"{taken / medians[0]:.2f}")
        for name, taken in zip(cases, medians, strict=True)
    )
    table("Commands", ("Command", "ms", "Times the import"), rows)
