"""Each real agent is metered on its way to the gateway or local server in its own settings."""

import json
import shlex

import pytest

from tests.support.agents import CLAUDE, CODEX, CODEX_CONFIG, GEMINI, OPENCODE, save, turns
from tests.support.certificates import Authority
from tests.support.company_proxy import CompanyProxy
from tests.support.fake_provider import MODELS, FakeProvider
from tests.support.fake_provider.prices import Model
from tests.support.harness import PROVIDER_KEYS
from tests.support.origin import Origin
from tests.support.sessions import summary

TOKEN = "made-up-token-of-the-gateway"


@pytest.fixture
def gateway():
    with FakeProvider() as fake:
        yield fake


def claudes(gateway):
    return {"env": {"ANTHROPIC_BASE_URL": gateway.base_url("anthropic"), "ANTHROPIC_AUTH_TOKEN": TOKEN}}


def in_claudes_local_settings(brake, gateway):
    save(brake.cwd / ".claude/settings.local.json", claudes(gateway))
    return ["sh", "-c", shlex.join(CLAUDE.command())]


def in_claudes_settings_flag(brake, gateway):
    save(brake.cwd / "cheap.json", claudes(gateway))
    return [*CLAUDE.command(), "--settings", "cheap.json"]


def in_a_codex_profile(brake, gateway):
    own = f'name = "Ours"\nbase_url = "{gateway.base_url("openai")}/v1"\nenv_key = "OUR_KEY"\n'
    own += 'http_headers = { X-Team = "blue" }\nquery_params = { team = "blue" }\n'
    save(brake.home / ".codex/config.toml", f"{CODEX_CONFIG}[model_providers.ours]\n{own}")
    save(brake.home / ".codex/work.config.toml", 'model_provider = "ours"')
    save(brake.home / ".codex/.env", f"OUR_KEY={TOKEN}")
    return [*CODEX.command(), "--profile", "work"]


def in_geminis_env_file(brake, gateway):
    saved = f"GOOGLE_GEMINI_BASE_URL={gateway.base_url('gemini')}\nGEMINI_API_KEY={TOKEN}\n"
    save(brake.cwd / ".gemini/.env", saved)
    return GEMINI.command()


def in_opencodes_project_file(brake, gateway):
    options = {"baseURL": f"{gateway.base_url('openai')}/v1", "apiKey": TOKEN}
    ours = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"test-model": {}}}
    save(brake.cwd / "opencode.json", {"provider": {"ours": ours}})
    return OPENCODE.command()


@pytest.mark.parametrize(
    "name_it",
    [
        in_claudes_local_settings,
        in_claudes_settings_flag,
        in_a_codex_profile,
        in_geminis_env_file,
        in_opencodes_project_file,
    ],
)
def test_calls_go_to_the_users_gateway_with_its_key(brake, provider, gateway, name_it):
    result = brake.run("session", "--", *name_it(brake, gateway), env=PROVIDER_KEYS)
    assert (result.returncode, provider.requests, gateway.rejections) == (0, [], []), result.stderr
    assert {call.key for call in gateway.calls} == {TOKEN}
    assert "made-up-real" not in str([call.headers for call in gateway.requests])
    assert summary(result.stderr)["spentMicros"] == gateway.bill_micros > 0
    if name_it is in_a_codex_profile:
        assert {(call.headers["X-Team"], call.query["team"]) for call in turns(gateway)} == {("blue", "blue")}


@pytest.mark.parametrize(
    ("host", "root", "model", "rates"),
    [
        ("api.z.ai", "/api/anthropic", "glm-5.1", Model(None, "1.4", "0.26", "4.4", 200_000, 131_072)),
        ("openrouter.ai", "/api", "anthropic/claude-sonnet-4.6", MODELS["claude-sonnet-4-6"]),
    ],
)
def test_claude_runs_on_another_host_at_its_price(brake, gateway, monkeypatch, host, root, model, rates):
    def stand_in(exchange):
        assert exchange.path.startswith(f"{root}/v1/messages")
        exchange.path = exchange.path.removeprefix(root)
        exchange.forward(gateway.base_url("anthropic"))

    monkeypatch.setitem(MODELS, model, rates)
    named = {"ANTHROPIC_BASE_URL": f"https://{host}{root}", "ANTHROPIC_AUTH_TOKEN": TOKEN}
    save(brake.home / ".claude/settings.json", {"env": named | {"ANTHROPIC_MODEL": model}})
    brake.configure(providers={})
    gateway.script = CLAUDE.runs("true")
    authority = Authority(brake.root)
    with Origin(stand_in, authority.server_context(host)) as origin, CompanyProxy({host: origin}) as way_out:
        env = {"HTTPS_PROXY": way_out.url, "NODE_EXTRA_CA_CERTS": str(authority.path)}
        result = brake.run("session", "--", *CLAUDE.command(), env=env | CLAUDE.key)
    assert "All finished" in result.stdout, result.stdout + result.stderr
    assert {(call.key, call.model) for call in gateway.calls} == {(TOKEN, model)}
    assert summary(result.stderr)["spentMicros"] == gateway.bill_micros > 0


@pytest.mark.parametrize("agent", [CLAUDE, CODEX, OPENCODE], ids=lambda agent: agent.name)
def test_a_model_on_ollama_runs_free(brake, gateway, monkeypatch, agent):
    model = "qwen3-coder:30b"

    def ollama(exchange):
        if exchange.command == "GET":
            listed = {"version": "0.20.0", "models": [{"name": model}], "data": []}
            return exchange.reply(body=json.dumps(listed).encode())
        return exchange.forward(gateway.base_url("anthropic" if "/messages" in exchange.path else "local"))

    monkeypatch.setitem(MODELS, model, Model(None, "0", "0", "0", 256_000, 128_000))
    with Origin(ollama) as server:
        named = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_AUTH_TOKEN": "ollama", "ANTHROPIC_API_KEY": ""}
        save(brake.home / ".claude/settings.json", {"env": named})
        local = {"options": {"baseURL": f"{server.url}/v1"}, "models": {model: {}}}
        save(brake.cwd / "opencode.json", {"provider": {"ollama": local}})
        flags = {"claude": ["--model", model], "codex": ["--oss", "--local-provider=ollama", "-m", model]}
        command = [*agent.command(), *flags.get(agent.name, [])]
        env = PROVIDER_KEYS | {"OLLAMA_HOST": server.url}
        result = brake.run("session", "--budget", 0.01, "--", *command, env=env)
    assert (result.returncode, "Done." in result.stdout) == (0, True), result.stdout + result.stderr
    assert {(row["provider"], row["model"]) for row in brake.calls()} == {("ollama", model)}
    assert summary(result.stderr)["spentMicros"] == 0
    assert "made-up-real" not in str([dict(seen.headers) for seen in server.requests])


@pytest.mark.parametrize(
    ("variable", "version", "path", "upstream"),
    [
        ("ANTHROPIC_BASE_URL", "", "/v1/messages", "anthropic"),
        ("OPENAI_BASE_URL", "/v1", "/chat/completions", "local"),
    ],
)
def test_ollama_on_another_port_is_free_through_a_makers_variable(
    brake, gateway, monkeypatch, variable, version, path, upstream
):
    model = "qwen3-coder:30b"
    monkeypatch.setitem(MODELS, model, Model(None, "0", "0", "0", 256_000, 128_000))
    body = json.dumps({"model": model, "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]})
    headers = (
        "-H 'anthropic-version: 2023-06-01' -H 'Authorization: Bearer ollama' -H \"X-Brake-Key: $BRAKE_KEY\""
    )
    brake.configure(providers={})
    with Origin(lambda exchange: exchange.forward(gateway.base_url(upstream))) as server:
        env = PROVIDER_KEYS | {"OLLAMA_HOST": server.url, variable: server.url + version}
        result = brake.run(
            "session", "--", "sh", "-c", f"curl -s {headers} --json '{body}' ${variable}{path}", env=env
        )
    assert "Done." in result.stdout, result.stdout + result.stderr
    assert [(row["provider"], row["model"]) for row in brake.calls()] == [("ollama", model)]
    assert summary(result.stderr)["spentMicros"] == 0
    assert "made-up-real" not in str([dict(seen.headers) for seen in server.requests])
