"""Each real agent is metered on its way to the gateway or local server in its own settings."""

import shlex

import pytest

from tests.support.agents import CLAUDE, CODEX, CODEX_CONFIG, GEMINI, OPENCODE, save, turns
from tests.support.fake_provider import FakeProvider
from tests.support.harness import PROVIDER_KEYS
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
    ours = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"gpt-5.5": {}}}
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
