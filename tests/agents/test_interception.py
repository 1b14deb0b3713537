"""The real agents where only interception meters them. They call the stand-in internet."""

import json
import shlex

import pytest

from tests.support import logins
from tests.support.agents import (
    CLAUDE,
    CODEX,
    CODEX_CONFIG,
    GEMINI,
    GEMINI_SETTINGS,
    INSTALLED,
    OPENCODE,
    Agent,
    is_turn,
    save,
    turns,
)
from tests.support.fake_apis import API_KEYS
from tests.support.fake_provider import Reply, ToolCall
from tests.support.needs import require
from tests.support.sessions import script, summary

STOP = "brake: STOP. Spend cap reached"
BY_API_KEY = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
TAVILY = INSTALLED.parents[2] / "clients-npm/node_modules/.bin/tavily-mcp"


def by_path(agent, *flags):
    """A script that starts it where no shim is in the way, and with no base URL."""
    command = shlex.join([str(INSTALLED / agent.name), *agent.command()[1:], *flags])
    return ["sh", "-c", f"unset ANTHROPIC_BASE_URL OPENAI_BASE_URL GOOGLE_GEMINI_BASE_URL; {command}"]


def spends_unlimited(agent):
    """ChatGPT takes no output limit, so each reply is one that the smallest hold covers."""
    return agent.runs("echo {n}", times=1000, output_tokens=16_000)


def answer(body):
    headers = {"Content-Type": "application/json"}
    return lambda exchange: exchange.reply(200, json.dumps(body).encode(), headers)


def assert_stopped_at_the_cap(result, internet, budget_micros):
    found, output = summary(result.stderr), result.stdout + result.stderr
    assert (result.returncode != 0, found["refused"], found["stoppedBy"]) == (True, 1, "budget_exceeded"), (
        output
    )
    assert output.count(STOP) >= 2  # Its line and ours.
    assert budget_micros / 2 < found["spentMicros"] == internet.bill_micros <= budget_micros
    assert "brake: warning" not in output
    assert internet.provider.rejections == []


def assert_no_secret_of_the_session_left(internet, *hosts):
    sent = str([dict(seen.headers) for host in hosts for seen in internet.requests(host)]).lower()
    assert "sb_live" not in sent
    assert "x-brake-key" not in sent


def test_an_agent_that_a_script_starts_by_path_stops_at_the_cap(brake, provider, internet, agent):
    """Codex has a key of its own, and its built-in provider first tries a WebSocket. The others borrow."""
    own = "sk-proj-made-up-own-key"
    save(brake.home / ".codex/auth.json", {"OPENAI_API_KEY": own})
    save(brake.home / ".gemini/settings.json", GEMINI_SETTINGS | BY_API_KEY)
    internet.route("api.anthropic.com", "/api/", lambda exchange: exchange.reply(404))  # Account pages.
    provider.script = agent.spends
    model = {"gemini": ["-m", "gemini-3.1-pro-preview"], "opencode": ["-m", "anthropic/claude-sonnet-4-6"]}
    command = by_path(agent, *model.get(agent.name, []))
    result = brake.run("session", "--budget", 2, "--", *command, env={} if agent is CODEX else agent.key)
    assert_stopped_at_the_cap(result, internet, 2_000_000)
    assert {call.key for call in provider.calls} == ({own} if agent is CODEX else {*agent.key.values()})
    assert "Reconnecting" not in result.stderr
    assert "WebSocket" not in result.stderr.rpartition(STOP)[2]


@pytest.mark.parametrize("start", [by_path, Agent.command])
def test_codex_stays_on_its_chatgpt_login_and_stops_at_the_cap(brake, provider, internet, start):
    token = logins.log_in_to_chatgpt(brake.home)
    workspace = {"id": "made-up-account", "workspace_backend_origin": "https://chatgpt.com"}
    workspace |= {"account_routing_override": "NO_CONSTRAINT", "structure": "personal"}
    internet.route("chatgpt.com", "/backend-api/wham/", answer({"accounts": [workspace]}))
    provider.script = spends_unlimited(CODEX)
    result = brake.run("session", "--", *start(CODEX))
    assert_stopped_at_the_cap(result, internet, 5_000_000)
    assert {(call.provider, call.key) for call in turns(provider)} == {("chatgpt", token)}
    account = [seen for seen in internet.requests("chatgpt.com") if "/wham/" in seen.path]
    assert {seen.headers["Authorization"] for seen in account} == {f"Bearer {token}"}


def test_opencode_stays_on_its_chatgpt_login_and_stops_at_the_cap(brake, provider, internet):
    token = logins.log_opencode_in_to_chatgpt(brake.home)
    del brake.env["OPENCODE_DISABLE_DEFAULT_PLUGINS"]  # One of them handles the login.
    provider.script = spends_unlimited(OPENCODE)
    result = brake.run("session", "--", *OPENCODE.command(), "-m", "openai/gpt-5.5", env=CODEX.key)
    assert_stopped_at_the_cap(result, internet, 5_000_000)
    assert {(call.provider, call.key) for call in provider.calls} == {("chatgpt", token)}
    assert_no_secret_of_the_session_left(internet, "chatgpt.com")


def test_claude_renews_its_login_and_reads_its_account(brake, provider, internet):
    """Its own --settings and a file's address would be refused together, if that address were not metered."""
    logins.log_in_to_claude(brake.home, expires=1, scopes=("user:inference", "user:profile"))
    save(brake.home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://api.anthropic.com"}})
    token = "sk-ant-oat01-made-up-renewed-login"
    renewed = {"access_token": token, "expires_in": 9000, "scope": "user:inference user:profile"}

    internet.route("platform.claude.com", "/v1/oauth/token", answer(renewed))
    internet.route("api.anthropic.com", "/api/", answer({}))
    provider.script = CLAUDE.runs("true")
    result = brake.run("session", "--", *CLAUDE.command(), "--settings", '{"model": 5}')
    assert "All finished" in result.stdout, result.stdout + result.stderr
    assert {call.key for call in turns(provider)} == {token}
    assert summary(result.stderr)["spentMicros"] == internet.bill_micros > 0
    account = [seen for seen in internet.requests("api.anthropic.com") if seen.path.startswith("/api/oauth/")]
    assert {seen.headers["Authorization"] for seen in account} == {f"Bearer {token}"}
    assert_no_secret_of_the_session_left(internet, "api.anthropic.com", "platform.claude.com")


def give_tavily(brake, agent, program):
    """Adds the MCP server, with a key of its own. Returns how the agent searches, and the flags for that."""
    env = {"TAVILY_API_KEY": API_KEYS["TAVILY_API_KEY"]}
    servers = {"mcpServers": {"tavily": {"command": program, "env": env}}}
    if agent is CLAUDE:
        save(brake.home / ".claude.json", servers)
        return lambda it: ToolCall("mcp__tavily__tavily_search", it), ["--allowedTools=mcp__tavily"]
    if agent is GEMINI:
        save(brake.home / ".gemini/settings.json", GEMINI_SETTINGS | BY_API_KEY | servers)
        return lambda it: ToolCall("mcp_tavily_tavily_search", it), []
    if agent is OPENCODE:
        server = {"type": "local", "command": [program], "environment": env}
        save(brake.cwd / "opencode.json", {"mcp": {"tavily": server}})
        return lambda it: ToolCall("tavily_tavily_search", it), []
    server = f'command = "{program}"\nrequired = true\nenv.TAVILY_API_KEY = "{env["TAVILY_API_KEY"]}"\n'
    server += 'startup_timeout_sec = 60\ndefault_tools_approval_mode = "approve"\n'
    save(brake.home / ".codex/config.toml", f"{CODEX_CONFIG}[mcp_servers.tavily]\n{server}")
    return lambda it: ToolCall("exec", f"text(await tools.mcp__tavily__tavily_search({json.dumps(it)}))"), []


def test_tavilys_mcp_server_is_metered_and_stops_at_its_cap(brake, provider, internet, agent):
    """Codex and Gemini CLI hide variables from a server. Claude Code has a proxy in its settings."""
    search, flags = give_tavily(brake, agent, require(str(TAVILY), "run scripts/install-agents"))
    if agent is CLAUDE:
        own = {name: brake.env.pop(name) for name in internet.env}
        save(brake.home / ".claude/settings.json", {"env": own | {"NODE_OPTIONS": "--no-deprecation"}})
        save(brake.cwd / ".claude/settings.json", {"env": {"NO_PROXY": "wiki.example,.tavily.com"}})

    def searches_twice(call):
        if not is_turn(call):
            return Reply()
        return (
            Reply("All finished")
            if call.tool_results == 2
            else Reply(tools=[search({"query": f"page {call.tool_results}"})])
        )

    provider.script = searches_twice
    brake.ok("cap", "set", "prov:tavily", "--day", 0.012)
    result = brake.run("session", "--", *agent.command(), *flags, env=agent.key)
    assert "All finished" in result.stdout, result.stdout + result.stderr
    last_turn = turns(provider)[-1].raw.decode()
    assert (len(internet.requests("api.tavily.com")), STOP in last_turn) == (1, True)
    assert summary(result.stderr)["spentMicros"] == internet.bill_micros > provider.bill_micros
    assert "brake: warning" not in result.stderr
    assert [target for target in internet.asked_for if "127.0.0.1" in target] == []


def test_a_script_cannot_take_an_agent_off_the_proxy_unnoticed(brake):
    """A stand-in for opencode shows its variables. On a ChatGPT login, nothing else would meter it."""
    script(brake.cwd / "opencode", '#!/bin/sh\necho "$HTTPS_PROXY $NODE_EXTRA_CA_CERTS ${NO_PROXY%%,*}"')
    files = [
        save(brake.home / ".codex/.env", "HTTPS_PROXY=http://proxy.example"),
        save(brake.home / ".claude/settings.json", {"env": {"NO_PROXY": "*"}}),
    ]
    changed = "env -u NODE_EXTRA_CA_CERTS HTTPS_PROXY=http://proxy.example NO_PROXY=chatgpt.com,wiki.example"
    command = f'echo "$HTTPS_PROXY $NODE_EXTRA_CA_CERTS wiki.example"; {changed} opencode'
    path = {"PATH": f"{brake.cwd}:{brake.env['PATH']}"}
    result = brake.run("session", "--", "sh", "-c", command, env=path)
    sessions, agents = result.stdout.splitlines()
    assert agents == sessions
    for file in files:
        assert f"started by path, can call a provider uncapped, since {file} sets" in result.stderr
