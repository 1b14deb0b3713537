import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

from brake.core.charges import Charge
from brake.core.money import DOLLAR
from brake.core.windows import now_ms
from tests.support.history import Past, record
from tests.support.waiting import PATIENCE_SECONDS

MANUAL = Path(__file__).parents[2] / "docs/dashboard.md"


def test_the_line_shows_the_tightest_cap_and_any_kill(brake):
    assert brake.ok("status", "--line") == "brake $0.0000 today, no overall cap\n"
    record(brake.ledger_path, [Past(now_ms(), Charge(2 * DOLLAR))])
    brake.configure(budget={"dailyUsd": 50, "hourlyUsd": 10})
    brake.ok("cap", "set", "agent:claude", "--month", 3)
    assert brake.ok("status", "--line") == "brake $2.0000 of $10.00 (hour)\n"
    brake.ok("kill", "--reason", "\x1b[2Jstop")
    line = brake.ok("status", "--line", "--scope", "agent:claude")
    assert line == "brake KILLED (org) $2.0000 of $3.00 (agent:claude month)\n"


def test_the_manuals_status_line_shows_the_sessions_budget(brake):
    recipe = json.loads(re.search(r'```json\n(\{\s+"statusLine".*?)```', MANUAL.read_text(), re.S)[1])
    printed = brake.ok(
        "session", "--budget", 5, "--", "sh", "-c", recipe["statusLine"]["command"], input="{}"
    )
    assert printed == "brake $0.0000 of $5.00 (session)\n"


def test_watch_redraws_a_terminal_in_place_until_ctrl_c(brake):
    brake.configure(budget={"dailyUsd": 4, "hourlyUsd": None})
    ours, theirs = pty.openpty()
    process = brake.popen("status", "--watch", stdout=theirs)
    os.close(theirs)
    screen = b""
    while b"\x1b[J" not in screen:
        screen += os.read(ours, 4096)
    record(brake.ledger_path, [Past(now_ms(), Charge(DOLLAR))])
    while ("█" * 4 + "·" * 12).encode() not in screen:
        screen += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_SECONDS) == 0
    assert screen.count(b"\x1b[2J") == 1
    assert b"$3.0000" in screen.rpartition(b"\x1b[H")[2]
    os.close(ours)


def test_watch_outlasts_a_server_that_stops(brake):
    token, server = brake.json("init")["adminToken"], brake.start()
    env = {"BRAKE_API_URL": server.api_url, "BRAKE_ADMIN_TOKEN": token}
    process = brake.popen(
        "status", "--watch", "--json", env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert json.loads(process.stdout.readline())["killed"] == []
    server.stop()
    assert all("cannot be reached" in process.stderr.readline() for _ in range(2))


def test_a_keys_cap_shows_its_name_in_a_table_that_lines_up_and_loads_little(brake):
    key = brake.json("keys", "create", "--name", "夜の CI", "--day", 5)["id"]
    brake.ok("cap", "set", "project:店の夜", "--day", 50)
    result = brake.run("status", env={"PYTHONPROFILEIMPORTTIME": "1"})
    header, of_key, of_project = result.stdout.splitlines()[1:]
    assert (of_key.split()[0], of_key[header.index("Key name") :]) == (f"key:{key}", "夜の CI")
    assert of_project.index("$50.00") + 3 == of_key.index(" $5.00")  # Three characters are twice as wide.
    assert [cap.get("keyName") for cap in brake.json("cap", "list")["items"]] == ["夜の CI", None]
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert loaded & {"apsw", "asyncio", "aiohttp", "ssl", "psutil"} == {"apsw"}
