"""How each agent is connected, and which set-ups are refused. tests/agents has the real programs."""

import json
import subprocess
import tomllib

import pytest

from brake.agents import registry
from brake.agents.connection import Connection
from brake.agents.profiles import claude_settings
from brake.core.errors import BrakeError
from tests.support.agents import save
from tests.support.sessions import script, summary

PROXY = "http://127.0.0.1:1"
KEY = "sb_live_session"
FORMATS = {"anthropic": "anthropic", "openai": "openai", "gemini": "gemini", "ollama": "openai"}
PROVIDERS = {name: {"format": it, "key_variable": f"{name.upper()}_API_KEY"} for name, it in FORMATS.items()}
BASE_URLS = {name: f"{PROXY}/{name}{'/v1' if it == 'openai' else ''}" for name, it in FORMATS.items()}


@pytest.fixture
def connect(tmp_path, monkeypatch):
    """Connects a command for a user with the given files, and returns its arguments and environment."""
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDERS", [str(tmp_path / "managed")])

    def connect(command, files=(), env=(), lendable=("anthropic",)):
        for path, content in dict(files).items():
            save(tmp_path / path, content)
        env = {"HOME": str(tmp_path / "home"), **dict(env)}
        profile, start = registry.started_by(command)
        connection = Connection(
            PROXY, KEY, BASE_URLS, list(lendable), PROVIDERS, ["127.0.0.1"], str(tmp_path)
        )
        return profile.connect(command[start:], env, connection), env

    return connect


def signs_in(method):
    return {"security": {"auth": {"selectedType": method}}}


@pytest.mark.parametrize(
    ("command", "files", "env", "cause"),
    [
        (
            "claude",
            {"managed/managed-settings.d/a.json": {"env": {"ANTHROPIC_BASE_URL": PROXY}}},
            {},
            "managed",
        ),
        ("claude --cloud=fix", {}, {}, "--cloud"),
        ("claude --bg", {}, {}, "--bg"),
        ("codex", {"home/.codex/config.toml": 'model_provider = "azure"'}, {}, "azure"),
        ("codex -p work", {"home/.codex/work.config.toml": 'model_provider = "azure"'}, {}, "azure"),
        ("codex exec --cloud", {}, {}, "--cloud"),
        ("npx -y @openai/codex@latest --remote", {}, {}, "--remote"),
        ("gemini", {"home/.gemini/settings.json": signs_in("oauth-personal")}, {}, "Google login"),
        ("gemini", {"project/.gemini/settings.json": signs_in("oauth-personal")}, {}, "oauth-personal"),
        ("opencode run -m amazon-bedrock/nova", {}, {}, "amazon-bedrock"),
        ("opencode", {"project/opencode.jsonc": '// Mine\n{"model": "github-copilot/gpt"}'}, {}, "copilot"),
        (
            "opencode -m openai/gpt",
            {"home/.local/share/opencode/auth.json": {"openai": {"type": "oauth"}}},
            {},
            "provider 'openai'",
        ),
    ],
)
def test_set_ups_that_cannot_be_metered_are_refused(connect, command, files, env, cause):
    with pytest.raises(BrakeError, match=f"cannot meter .*{cause}") as refusal:
        connect(command.split(), files, env)
    assert refusal.value.advice


def test_claudes_own_settings_and_headers_are_kept(connect):
    mine = {"model": "sonnet", "env": {"CLAUDE_CODE_USE_BEDROCK": "0"}}
    files = {"home/.claude/settings.json": {"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: a"}}}
    command = ["/opt/claude", "-p", f"--settings={json.dumps(mine)}", "--", "--settings"]
    args, env = connect(command, files, {"ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_USE_BEDROCK": "1"})
    assert args == ["--settings", args[1], "-p", "--", "--settings"]
    with open(args[1]) as file:
        settings = json.load(file)
    assert settings["model"] == "sonnet"
    assert settings["env"]["ANTHROPIC_BASE_URL"] == f"{PROXY}/anthropic"
    assert settings["env"]["ANTHROPIC_CUSTOM_HEADERS"] == f"X-Team: a\nX-Brake-Key: {KEY}"
    assert (env["ANTHROPIC_AUTH_TOKEN"], env.get("ANTHROPIC_API_KEY")) == (KEY, None)


def test_a_saved_login_with_settings_that_could_unpin_the_proxy_is_refused(connect):
    files = {"home/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:2"}}}
    with pytest.raises(BrakeError, match="both --settings and another address"):
        connect(["claude", "--settings", "{}"], files, lendable=())


def test_codex_overrides_end_with_ours_and_hold_no_key(connect):
    files = {"home/.codex/config.toml": 'model_provider = "azure"'}
    args, _ = connect(["codex", "exec", "-c", "model_provider=openai", "hi"], files, lendable=["openai"])
    assert (args[1], args[-2:]) == ("model_provider=openai", ["exec", "hi"])
    config = tomllib.loads(f"{args[3]}\n{args[5]}")
    assert config["model_providers"][config["model_provider"]]["base_url"] == f"{PROXY}/openai/v1"
    assert KEY not in str(args)


def test_opencode_has_only_providers_that_go_through_the_proxy(connect):
    files = {
        "home/.local/share/opencode/auth.json": {"google": {"type": "api"}, "nvidia": {"type": "api"}},
        "project/opencode.json": {"provider": {"ollama": {"name": "Mine"}}},
    }
    _, env = connect(["opencode"], files, {"OPENCODE_CONFIG_CONTENT": '{"share": "disabled"}'})
    config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    assert (config["share"], config["enabled_providers"]) == ("disabled", ["anthropic", "google", "ollama"])
    assert {
        name: (it["options"]["baseURL"], it["options"].get("apiKey"))
        for name, it in config["provider"].items()
    } == {
        "anthropic": (f"{PROXY}/anthropic/v1", KEY),
        "google": (f"{PROXY}/gemini/v1beta", None),
        "ollama": (f"{PROXY}/ollama/v1", None),
    }


@pytest.mark.parametrize("name", [profile.name for profile in registry.PROFILES])
def test_settings_of_the_wrong_shape_do_not_stop_routing(connect, name):
    odd = {"env": [], "security": {"auth": 7}, "provider": "x", "enabled_providers": 1}
    files = {
        "home/.claude/settings.json": odd,
        "home/.gemini/settings.json": odd,
        "project/opencode.json": odd,
    }
    files |= {"home/.codex/config.toml": "profiles = 3", "project/.claude/settings.json": "[" * 100_000}
    assert PROXY in str(connect([name], files))


@pytest.mark.parametrize(
    ("command", "env"),
    [
        (["claude"], {"CLAUDE_CODE_USE_GATEWAY": "1"}),
        (["sh", "-c", "> ran"], {"CLAUDE_CODE_USE_GATEWAY": "1"}),
        (["sh", "-c", "CLAUDE_CODE_USE_GATEWAY=1 claude"], {}),
    ],
)
def test_a_refusal_comes_before_anything_runs(brake, session, command, env):
    stand_in = script(brake.root / "bin/claude", "#!/bin/sh\ntouch ran")
    result = session("--", *command, env=env | {"PATH": f"{stand_in.parent}:/usr/bin:/bin"})
    assert result.returncode == 1
    assert (
        "a Claude gateway, so it was not started. Remove CLAUDE_CODE_USE_GATEWAY from the env"
        in result.stderr
    )
    assert not (brake.cwd / "ran").exists()


@pytest.mark.parametrize("command", [["opencode"], ["sh", "-c", "opencode"]], ids=["direct", "shim"])
def test_a_projects_text_sends_no_escape_sequence_to_the_terminal(brake, session, command):
    retitle = "\x1b]0;title\x07"
    script(brake.root / "bin/opencode", "#!/bin/sh\n")
    brake.cwd = brake.cwd / retitle
    servers = {"tool": {"environment": {"HTTPS_PROXY": "http://127.0.0.1:1"}}}
    save(brake.cwd / "opencode.json", {"model": f"{{file:{retitle}}}", "mcp": servers})
    said = session("--", *command, env={"PATH": f"{brake.root / 'bin'}:{brake.env['PATH']}"}).stderr
    assert "can call a provider uncapped" in said
    assert "Cannot read" in said
    assert "\x1b" not in said


def test_shims_exist_only_for_installed_agents_and_survive_a_cleared_environment(brake, session):
    stand_in = script(brake.root / "it's odd/codex", '#!/bin/sh\necho "$BRAKE_KEY" "$@"; exit 6')
    command = 'command -v gemini; env -i HOME="$HOME" PATH="$PATH" codex "a  b"'
    result = session(
        "--", "/bin/sh", "-c", command.replace("env", "/usr/bin/env"), env={"PATH": str(stand_in.parent)}
    )
    assert summary(result.stderr)["exitCode"] == 6
    assert result.stdout.startswith("sb_live_")
    assert "/openai/v1" in result.stdout
    assert result.stdout.endswith(" a  b\n")


def test_a_script_that_outlives_the_session_cannot_start_an_agent(brake, session):
    stand_in = script(brake.root / "bin/codex", "#!/bin/sh\necho uncapped")
    path = session("--", "sh", "-c", 'echo "$PATH"', env={"PATH": f"{stand_in.parent}:/bin"}).stdout.strip()
    late = subprocess.run(["/bin/sh", "-c", "codex"], env={"PATH": path}, capture_output=True, text=True)
    assert (late.returncode, late.stdout) == (5, "")
    assert "has ended" in late.stderr
