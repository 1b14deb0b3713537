"""What `brake doctor` says of each installed agent, and of the paid hosts that sessions reached."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from brake.admin.client import Remote
from brake.admin.minting import SessionRequest, create_session
from brake.admin.unmetered import SessionHosts, record_hosts
from brake.doctor import state
from tests.support.agents import save
from tests.support.origin import Origin

GATEWAY = "https://gateway.example"


@pytest.fixture
def installed(brake):
    """The four agents, as programs that leave a mark if anything runs them."""
    folder, mark = brake.root / "agents", brake.root / "an agent ran"
    for name in ("claude", "codex", "gemini", "opencode"):
        save(folder / name, f"#!/bin/sh\ntouch {shlex.quote(str(mark))}\n").chmod(0o755)
    brake.env["PATH"] = f"{folder}:{brake.env['PATH']}"
    yield folder
    assert not mark.exists()


def lines(output, check):
    found = [each for each in json.loads(output)["findings"] if each["check"] == check]
    return [f"{each['level']}: {each['message']} {each['fix'] or ''}".strip() for each in found]


def agents(output):
    return {re.search("`(.*?)`", line)[1]: line for line in lines(output, "agents")}


def in_new_shell(brake, first=":"):
    command = ["bash", "-c", f". ~/.bashrc; {first}; brake doctor --json"]
    return subprocess.run(command, env=brake.env, cwd=brake.cwd, capture_output=True, timeout=120).stdout


def test_a_cap_alone_is_not_said_to_cap_a_plain_agent(brake, installed):
    (installed / "gemini").unlink()
    (installed / "opencode").unlink()
    save(brake.home / ".config/fish/functions/opencode.fish", "function opencode\n    npx opencode-ai\nend\n")
    brake.ok("cap", "set", "--day", 50)
    shown = brake.ok("doctor")
    assert "All traffic" not in shown
    assert re.findall(r"warning +A plain `(\w+)` is not capped.*\n.*`brake enable", shown) == [
        "claude",
        "codex",
        "opencode",
    ]


def test_with_no_agent_installed_a_cap_is_not_said_to_cover_one(brake):
    brake.ok("cap", "set", "--day", 50)
    shown = brake.ok("doctor", env={"PATH": str(brake.cwd)})
    assert re.search("A plain `claude`.* is not capped.*`brake enable`", shown)


def test_an_agent_is_judged_as_it_would_start_from_this_shell(brake, installed):
    brake.configure(session={"budgetUsd": 2.5, "unmetered": ["api.groq.com"]})
    save(brake.home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": GATEWAY}})
    brake.ok("enable", "claude", "codex")
    old_shell = brake.run("doctor", "--json").stdout
    assert re.search("is not capped.*Open a new", agents(old_shell)["claude"])
    assert lines(old_shell, "endpoints")[0].startswith("problem")

    save(brake.home / ".bash_aliases", f"alias codex={installed}/codex\n")
    new_shell = in_new_shell(brake)
    found = agents(new_shell)
    assert found["claude"] == "ok: A plain `claude` starts in a session, which may spend $2.50."
    assert re.search("is not capped.*alias", found["codex"])
    assert re.search("is not capped.*`brake enable", found["gemini"])
    assert [line[:2] for line in lines(new_shell, "endpoints")] == ["ok"]
    assert "call api.groq.com with no cap" in lines(new_shell, "intercept")[0]

    brake.configure(session={"intercept": False})
    shadowed = in_new_shell(brake, f"PATH={installed}:$PATH")
    assert "may not be capped" in agents(shadowed)["claude"]
    assert "session.intercept is off" in lines(shadowed, "intercept")[0]

    brake.save_settings("{")
    (wrapper,) = brake.home.glob("**/bin/codex")
    wrapper.write_text(wrapper.read_text().replace(str(sys.prefix), "/gone"))
    found = agents(in_new_shell(brake))
    assert re.search("will not start.*settings", found["claude"])
    assert re.search("will not start.*`brake enable", found["codex"])


def test_a_base_url_caps_only_an_agent_that_obeys_it(brake, installed):
    url = "https://brake.example"
    providers = {name: {"options": {"baseURL": base}} for name, base in (("a", url), ("b", GATEWAY))}
    save(brake.cwd / "opencode.json", {"provider": providers})
    env = {
        "BRAKE_URL": url,
        "ANTHROPIC_BASE_URL": f"{url}/anthropic",
        "OPENAI_BASE_URL": f"{url}/openai/v1",
        "GOOGLE_GEMINI_BASE_URL": "http://[broken",
    }
    found = agents(brake.run("doctor", "--json", env=env).stdout)
    assert "capped only where it follows ANTHROPIC_BASE_URL in the environment" in found["claude"]
    assert "is not capped" in found["codex"]
    assert "is not capped" in found["gemini"]
    assert "may not be capped" in found["opencode"]


def test_a_settings_file_that_claude_skips_is_not_said_to_cap_it(brake, installed):
    url = "https://brake.example"
    settings = json.dumps({"env": {"ANTHROPIC_BASE_URL": f"{url}/anthropic"}})
    for text, verdict in ((settings, "is capped only where"), (f"// Brake\n{settings}", "is not capped")):
        save(brake.home / ".claude/settings.json", text)
        assert verdict in agents(brake.run("doctor", "--json", env={"BRAKE_URL": url}).stdout)["claude"]


def test_a_paid_host_that_a_session_reached_is_named_and_no_other(brake, internet):
    for host in ("api.replicate.com", "example.com"):
        internet.site(host)
    brake.ok("session", "--", "curl", "-fsS", "https://api.replicate.com/v1/x", "https://example.com")
    (line,) = lines(brake.run("doctor", "--json").stdout, "unmetered")
    assert "reached paid hosts with no cap: api.replicate.com (1 session). " in line


def test_the_paid_hosts_of_sessions_on_a_server_are_named(brake):
    token, server = brake.json("init")["adminToken"], brake.start()
    key = brake.json("keys", "create", "--name", "ci", "--can-mint-sessions")["token"]
    minter, admin = Remote(server.api_url, [key]), Remote(server.api_url, [token])

    def run(reached, blocked=()):
        minter.call(
            record_hosts, SessionHosts(minter.call(create_session, SessionRequest()).key_id, reached, blocked)
        )

    run((), ("api.twilio.com",))
    assert [each.level for each in state.paid_hosts(admin)] == ["ok"]
    run(("api.replicate.com", "api.cohere.com"))
    run(("api.replicate.com",))
    for env in ({}, {"BRAKE_API_URL": server.api_url}):
        (line,) = lines(brake.run("doctor", "--json", env=env).stdout, "unmetered")
        assert line.startswith("warning")
        assert "no cap: api.replicate.com (2 sessions), api.cohere.com (1 session). " in line
    run(tuple(f"{number}.example" for number in range(50)))
    (many,) = state.paid_hosts(admin)
    assert many.message.count("(") == state.HOSTS_NAMED and many.message.endswith(" and others.")


def test_a_server_that_keeps_no_hosts_does_not_pass_for_a_clean_one():
    missing = b'{"type": "not_found", "message": "There is no such route."}'
    with Origin(lambda exchange: exchange.reply(404, missing)) as old:
        (found,) = state.paid_hosts(Remote(old.url, [""]))
    assert (found.level, found.fix) == ("warning", "Upgrade Brake on the server.")
