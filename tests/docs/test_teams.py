"""The commands of docs/teams.md, run in order from an empty server."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.support.client import STANDARD, call
from tests.support.sessions import caller, script

PAGE = (Path(__file__).parents[2] / "docs/teams.md").read_text()


def test_a_team_is_set_up_from_an_empty_server(brake, provider):
    provider.script = STANDARD
    parts = (part.partition("\n") for part in PAGE.split("\n## ")[1:])
    blocks = {title: re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)[0] for title, _, text in parts}

    def run(text, **env):
        command = ["sh", "-ec", text]
        result = subprocess.run(command, env=brake.env | env, cwd=brake.cwd, capture_output=True, text=True)
        assert result.returncode == 0, result
        return result.stdout

    init, start = blocks.pop("The server").splitlines()
    run(init)
    server = brake.start(*start.replace("0.0.0.0", "127.0.0.1").split()[2:])
    dev_a, dev_b, _ = re.findall(r"Made (key_\w+)\..* (sb_live_\w+)", run(blocks.pop("People")))
    run(blocks.pop("Caps"))
    assert call(server.url, key=dev_b[1]).status == 200

    laptop = brake.root / "laptop"
    script(laptop / "claude", f"#!/bin/sh\nexec {shlex.join(caller(2))}")
    typed = blocks.pop("What each person runs").replace("sb_live_…", dev_a[1])
    typed = typed.replace("http://brake.example:8080", server.url)
    typed = typed.replace("http://brake.example:8081", server.api_url)
    own = run(
        typed + blocks.pop("What each person sees"), HOME=str(laptop), PATH=f"{laptop}:{brake.env['PATH']}"
    )
    assert own.startswith("200\n200\n") and "dev-b" not in own
    assert re.search(r"user:dev-a +week +\$200.00 +\$0.0301", own) and re.search(
        r"shop +42 +\$0.0301 +2 ", own
    )
    assert re.search(r"agent:cli@dev-a +day +\$20.00 +\$0.0301", own)

    everyone = run(blocks.pop("What the admin sees"))
    assert re.search(r"dev-a +shop +\$0.0301", everyone) and ",dev-b-laptop,dev-b\n" in everyone

    run(blocks.pop("The agent's day cap"))
    caps = {each["scope"]: each["hard"] for each in brake.json("cap", "list")["items"]}
    assert [caps[f"agent:cli{who}"] for who in ("@dev-a", "@dev-b", "")] == [
        40_000_000,
        40_000_000,
        30_000_000,
    ]
    assert (caps["project:shop"], caps["model:claude-opus-*"]) == (100_000_000, 10_000_000)

    assert "in 1 call." in run(blocks.pop("Someone leaves").replace("KEY_ID", dev_b[0]))
    assert [call(server.url, key=token).status for _, token in (dev_a, dev_b)] == [200, 401]
    assert blocks == {}
