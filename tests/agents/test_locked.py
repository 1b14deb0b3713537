"""The real agents under --lock-network, which isolates too. test_wrap_up.py has --isolate alone."""

import os
import shutil

from tests.support.agents import INSTALLED
from tests.support.needs import require
from tests.support.sessions import script, summary


def test_a_locked_agent_finishes_and_its_shell_has_no_way_out_or_to_brakes_files(brake, provider, agent):
    require("bwrap", "install bubblewrap")
    require("curl", "install curl")
    if INSTALLED.is_relative_to("/tmp"):  # The lock empties that folder, all but the working one.
        shutil.copytree(INSTALLED.parent, brake.cwd / "node_modules", symlinks=True, copy_function=os.link)
        brake.env["PATH"] = f"{brake.cwd}/node_modules/.bin:{brake.env['PATH']}"
    token = brake.json("init")["adminToken"]
    look = "cat ~/.config/brake/config.json > seen.txt 2>&1"
    script(brake.cwd / "try.sh", f"{look}; curl -s --noproxy '*' {provider.url}; echo $? > result.txt")
    provider.script = agent.runs("sh try.sh")
    result = brake.run("session", "--lock-network", "--", *agent.command(), env=agent.key)
    assert "All finished" in result.stdout, result.stderr
    assert (brake.cwd / "result.txt").read_text() == "7\n"  # It could not connect.
    assert "No such file" in (brake.cwd / "seen.txt").read_text()
    assert token.encode() not in b"".join(call.raw for call in provider.calls)
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros > 0
