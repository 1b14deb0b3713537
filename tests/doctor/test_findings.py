"""`brake doctor`, in installations with and without ways around the cap."""

import json
import os
from datetime import date

import pytest

from brake.doctor.secrets import kinds_by_line
from brake.doctor.state import prices_of
from tests.support.agents import save
from tests.support.harness import PROVIDER_KEYS
from tests.support.receiver import Receiver

ANTHROPIC, OPENAI, GEMINI = (PROVIDER_KEYS[f"{name}_API_KEY"] for name in ("ANTHROPIC", "OPENAI", "GEMINI"))


def findings(brake, check, level="problem", **options):
    result = brake.run("doctor", "--json", **options)
    assert "made-up" not in result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return [each for each in report["findings"] if (each["check"], each["level"]) == (check, level)]


def test_a_new_installation_is_told_to_set_a_cap_and_the_fix_works(brake):
    first = brake.run("doctor")
    assert first.returncode == 1
    assert "Fix: brake cap set org --day 50" in first.stdout
    assert "Alerts go nowhere" in first.stdout
    brake.ok("cap", "set", "--day", 50)
    assert "Calls that come through Brake are capped at $10.00 an hour and $50.00 a day." in brake.ok(
        "doctor"
    )


def test_a_soft_cap_and_a_broken_settings_file_are_problems(brake):
    brake.configure(budget={"dailyUsd": 5, "onBreach": "warn"})
    assert "calls go on past the cap" in findings(brake, "caps")[0]["message"]
    brake.save_settings('{"budget": {"dailyUSD": 5}}')
    assert "did you mean dailyUsd" in findings(brake, "settings")[0]["message"]


def test_a_server_that_cannot_be_asked_is_a_problem(brake):
    with Receiver() as gone:
        pass
    (found,) = findings(brake, "ledger", env={"BRAKE_API_URL": f"http://{gone.address}"})
    assert "cannot be reached" in found["message"]


def test_a_readable_admin_token_is_named_and_not_shown(brake):
    token = brake.json("init")["adminToken"]
    path = brake.home / ".config/brake/config.json"
    path.chmod(0o644)
    shown = brake.run("doctor").stdout
    assert f"can read the admin token in {path}" in shown
    assert f"Fix: chmod 600 {path}" in shown
    assert token not in shown


def test_real_keys_are_found_wherever_people_keep_them(brake):
    expected = [
        save(brake.cwd / ".env", f"\ufeffANTHROPIC_API_KEY={ANTHROPIC}\r\n"),
        save(brake.cwd / "apps/web/.env.local", f'# Keys\nexport MY_LLM="{OPENAI}"'),
        save(brake.root / "prod.env", "EXA_API_KEY: made-up-0000-1111-2222"),
        save(brake.home / ".zshrc", f"export GEMINI_API_KEY={GEMINI}"),
        save(brake.home / ".claude/settings.json", {"env": {"ANTHROPIC_AUTH_TOKEN": ANTHROPIC}}),
        save(brake.home / ".codex/auth.json", {"OPENAI_API_KEY": OPENAI}),
        save(brake.cwd / "opencode.json", {"provider": {"google": {"options": {"apiKey": GEMINI}}}}),
        brake.cwd / ".env.windows",
    ]
    expected[-1].write_text(f"OPENAI_API_KEY={OPENAI}", encoding="utf-16")
    save(brake.cwd / ".env.example", "ANTHROPIC_API_KEY=sk-ant-api03-your-key-goes-right-here")
    save(brake.cwd / "node_modules/a/.env", f"KEY={OPENAI}")
    os.mkfifo(brake.cwd / ".env.pipe")
    messages = [each["message"] for each in findings(brake, "keys")]
    assert sorted(message.partition(" holds ")[0] for message in messages) == sorted(map(str, expected))
    assert any(f"{expected[1]} holds an OpenAI key on line 2." in message for message in messages)


def test_a_files_name_stays_text(brake):
    save(brake.cwd / os.fsdecode(b".env.\x1b[2J\xff"), f"KEY={OPENAI}")
    assert "/.env.?[2J? holds" in findings(brake, "keys")[0]["message"]


def test_a_subscription_login_is_a_warning(brake):
    save(brake.home / ".claude/.credentials.json", {"claudeAiOauth": {"accessToken": "sk-ant-oat01-made-up"}})
    assert ".credentials.json holds a login" in findings(brake, "logins", "warning")[0]["message"]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (f"# ANTHROPIC_API_KEY = '{ANTHROPIC}'", "ANTHROPIC_API_KEY"),
        (f"set -gx OPENAI_API_KEY {OPENAI}", "OPENAI_API_KEY"),
        ("VITE_GOOGLE_MAPS_API_KEY=abcdefghij0123456789", "VITE_GOOGLE_MAPS_API_KEY"),
        (f'"url": "https://api.example/?key={GEMINI}"', "a Google key"),
        ("BRAKE_ADMIN_TOKEN=sbt_abcdefghij0123456789AB", "a Brake admin token"),
        ("ANTHROPIC_API_KEY=sb_live_abcdefghij0123456789AB", None),
        ("OPENAI_API_KEY=$(pass show openai/the-api-key)", None),
        ("OPENAI_API_KEY=op://vault/openai/credential", None),
        ("OPENAI_API_KEY=", None),
        ('env_key = "OPENAI_API_KEY"', None),
        ("branch=task-proj-abcdefghij0123456789", None),
    ],
)
def test_a_key_is_told_from_a_reference_to_one(line, kind):
    assert kinds_by_line(line).get(1) == kind


def test_agents_set_to_other_endpoints_are_found(brake):
    gateway = "https://user:made-up@gateway.example/made-up"
    save(brake.cwd / ".claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": gateway}})
    save(
        brake.home / ".codex/config.toml",
        f'model_provider = "x"\n[model_providers.x]\nbase_url = "{gateway}"',
    )
    save(brake.home / ".gemini/settings.json", {"security": {"auth": {"selectedType": "vertex-ai"}}})
    save(brake.cwd / "opencode.jsonc", f'{{provider: {{x: {{options: {{baseURL: "{gateway}"}},}}}}}} // Mine')
    found = findings(brake, "endpoints", env={"CLAUDE_CODE_USE_BEDROCK": "1"})
    assert [each["message"].partition(" sends ")[2].partition(",")[0] for each in found] == [
        "Claude Code to https://gateway.example",
        "Claude Code to Amazon Bedrock",
        "Codex to https://gateway.example",
        "Gemini CLI to Google Vertex AI",
        "opencode to https://gateway.example",
    ]


def test_a_local_address_is_brake_only_if_brake_answers_there(brake, provider):
    server = brake.start()
    save(brake.home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": f"{server.url}/anthropic"}})
    assert findings(brake, "endpoints", "ok")
    server.stop()
    found = findings(brake, "endpoints", "warning", env={"OPENAI_BASE_URL": provider.base_url("openai")})
    assert "which is not Brake" in found[0]["message"]
    assert "where no Brake answers" in found[1]["message"]


def test_prices_are_stale_after_thirty_days():
    assert prices_of(date(2027, 1, 1), date(2027, 1, 31)).level == "ok"
    stale = prices_of(date(2027, 1, 1), date(2027, 2, 1))
    assert (stale.level, stale.fix) == ("warning", "brake prices update")


def test_an_agent_cannot_ask_for_the_ways_around_its_cap(brake):
    save(brake.cwd / ".env", f"ANTHROPIC_API_KEY={ANTHROPIC}")
    result = brake.run("session", "--", "brake", "doctor")
    assert (result.returncode, result.stdout) == (3, "")
