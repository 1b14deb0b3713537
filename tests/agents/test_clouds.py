"""Each real agent, set up for its cloud as usual, finishes, stops at a cap and stops at a kill."""

import json
import re
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from tests.support import fake_bedrock, fake_clouds
from tests.support.accounts import Account
from tests.support.agents import (
    CLAUDE,
    CODEX,
    CODEX_CONFIG,
    GEMINI,
    GEMINI_SETTINGS,
    OPENCODE,
    Agent,
    is_turn,
    save,
    turns,
)
from tests.support.fake_provider import FakeProvider, Gate, Reply
from tests.support.sessions import summary
from tests.support.waiting import wait_until


class SetUp(NamedTuple):
    agent: Agent
    cloud: FakeProvider
    env: dict
    flags: tuple = ()

    def session(self, *options):
        return ("session", *options, "--", *self.agent.command(), *self.flags)


def claude_on_bedrock(brake, cloud):
    save(brake.home / ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1", **AWS_LOGIN}})
    return SetUp(CLAUDE, cloud, {})


def claude_on_mantle(brake, cloud):
    env = {"CLAUDE_CODE_USE_MANTLE": "1", "CLAUDE_CODE_SKIP_MANTLE_AUTH": "1", **AWS_LOGIN}
    return SetUp(CLAUDE, cloud, env)


def claude_on_vertex(brake, cloud):
    """It takes no login file whose token server is not Google's, so it is given the token itself."""
    env = {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "us-east5"}
    env |= {"ANTHROPIC_VERTEX_PROJECT_ID": fake_clouds.PROJECT, "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}
    env["ANTHROPIC_CUSTOM_HEADERS"] = f"Authorization: Bearer {fake_clouds.GOOGLE_TOKEN}"
    return SetUp(CLAUDE, cloud, env)


def claude_on_foundry(brake, cloud):
    brake.configure(providers={})
    env = {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_API_KEY": fake_clouds.FOUNDRY_KEY}
    env["ANTHROPIC_FOUNDRY_BASE_URL"] = f"{cloud.endpoint}/anthropic"
    save(brake.cwd / ".claude/settings.local.json", {"env": env})
    return SetUp(CLAUDE, cloud, {})


def codex_on_azure(brake, cloud):
    brake.configure(providers={})
    azure = f'name = "Azure"\nbase_url = "{cloud.endpoint}/openai"\nenv_key = "AZURE_OPENAI_API_KEY"\n'
    azure += 'query_params = { api-version = "2025-04-01-preview" }\n'
    config = f'model_provider = "azure"\n{CODEX_CONFIG}[model_providers.azure]\n{azure}'
    save(brake.home / ".codex/config.toml", config)
    return SetUp(CODEX, cloud, {"AZURE_OPENAI_API_KEY": fake_clouds.AZURE_KEY})


def gemini_on_vertex(brake, cloud):
    sign_in = {"security": {"auth": {"selectedType": "vertex-ai"}}}
    save(brake.home / ".gemini/settings.json", GEMINI_SETTINGS | sign_in)
    env = {"GOOGLE_CLOUD_LOCATION": "global", **cloud.save_login(brake.home)}
    return SetUp(GEMINI, cloud, env, ("-m", "gemini-3.1-pro-preview"))


def opencode_on_bedrock(brake, cloud):
    return SetUp(OPENCODE, cloud, AWS_LOGIN, ("-m", "amazon-bedrock/global.anthropic.claude-sonnet-4-6"))


def opencode_on_vertex(brake, cloud):
    model = "google-vertex-anthropic/claude-sonnet-4-6@default"
    return SetUp(OPENCODE, cloud, cloud.save_login(brake.home), ("-m", model))


AWS_LOGIN = fake_bedrock.AWS_ENV
FAKES = {
    "bedrock": fake_bedrock.FakeBedrock,
    "mantle": fake_bedrock.FakeBedrock,
    "vertex": fake_clouds.FakeVertex,
    "foundry": fake_clouds.FakeAzure,
    "azure": fake_clouds.FakeAzure,
}
MAIN = [claude_on_bedrock, claude_on_vertex, claude_on_foundry, codex_on_azure, gemini_on_vertex]
OTHERS = [claude_on_mantle, opencode_on_bedrock, opencode_on_vertex]


@contextmanager
def set_up(brake, how):
    """Clients that look for a metadata service are told of one on loopback, which must hear nothing."""
    with FAKES[how.__name__.rpartition("_")[2]]() as cloud, FakeProvider() as metadata:
        brake.configure(providers=cloud.settings)
        brake.env |= {
            "GCE_METADATA_HOST": metadata.url.removeprefix("http://"),
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata.url,
        }
        yield how(brake, cloud)
        assert (metadata.requests, cloud.rejections) == ([], [])


@pytest.mark.parametrize("how", MAIN + OTHERS)
def test_finishes_a_task(brake, how):
    with set_up(brake, how) as it:
        it.cloud.script = it.agent.runs("echo done > result.txt")
        result = brake.run(*it.session(), env=it.env)
        assert (result.returncode, "All finished" in result.stdout) == (0, True), (
            result.stdout + result.stderr
        )
        assert (brake.cwd / "result.txt").read_text() == "done\n"
        assert summary(result.stderr)["spentMicros"] == it.cloud.bill_micros > 0


@pytest.mark.parametrize("how", MAIN)
def test_stops_at_the_cap_without_a_retry(brake, how):
    with set_up(brake, how) as it:
        it.cloud.script = it.agent.spends
        result = brake.run(*it.session("--budget", 2), env=it.env)
        found = summary(result.stderr)
        assert (result.returncode != 0, found["refused"], found["stoppedBy"]) == (True, 1, "budget_exceeded")
        assert (result.stdout + result.stderr).count("brake: STOP. Spend cap reached") >= 2  # Its and ours.
        assert 1_000_000 < found["spentMicros"] == it.cloud.bill_micros <= 2_000_000


def test_stops_at_a_kill_without_a_retry(brake):
    """The test of a standing proxy kills each of the others."""
    with set_up(brake, claude_on_bedrock) as it:
        it.cloud.script = it.agent.runs("touch working; until [ -e killed ]; do sleep 0.1; done", times=9)
        process = brake.popen(*it.session(), env=it.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        wait_until((brake.cwd / "working").exists, "the agent's first command")
        brake.ok("kill")
        (brake.cwd / "killed").touch()
        _, stderr = process.communicate(timeout=60)
        found = summary(stderr)
        assert (process.returncode != 0, found["refused"], found["stoppedBy"]) == (True, 1, "killed")
        assert (len(turns(it.cloud)), found["spentMicros"]) == (1, it.cloud.bill_micros)


def test_claude_does_not_probe_every_older_model_when_it_starts_with_no_budget(brake):
    with set_up(brake, claude_on_bedrock) as it:
        result = brake.run(*it.session("--budget", 0), "--output-format=json", env=it.env)
        assert "brake: STOP. Spend cap reached" in json.loads(result.stdout)["result"]
        assert summary(result.stderr)["refused"] <= 4  # Three probes and the turn.
        assert it.cloud.bill_micros == 0


def point_at_a_server(brake, how, it):
    """Follows the manual's recipe for a standing proxy. Returns a key's account and the agent's variables."""
    brake.configure(providers=it.cloud.settings)
    keys = {
        "AZURE_OPENAI_API_KEY": fake_clouds.AZURE_KEY,
        "ANTHROPIC_FOUNDRY_API_KEY": fake_clouds.FOUNDRY_KEY,
    }
    account = Account.create(brake, brake.start(env=AWS_LOGIN | keys))
    url, key = account.server.url, account.token
    (brake.home / ".claude/settings.json").unlink(missing_ok=True)
    (brake.cwd / ".claude/settings.local.json").unlink(missing_ok=True)
    config = brake.home / ".codex/config.toml"
    config.write_text(
        re.sub(
            r'base_url = ".*"\n((?:.*\n)*)query_params.*',
            rf'base_url = "{url}/azure/openai/v1"\n\1',
            config.read_text(),
        )
    )
    recipes = {
        claude_on_bedrock: {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "ANTHROPIC_BEDROCK_BASE_URL": f"{url}/bedrock/us-east-1",
            "AWS_BEARER_TOKEN_BEDROCK": key,
        },
        claude_on_vertex: {"ANTHROPIC_VERTEX_BASE_URL": f"{url}/vertex/{key}/v1"},
        claude_on_foundry: {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{url}/azure/anthropic",
            "ANTHROPIC_FOUNDRY_API_KEY": key,
        },
        codex_on_azure: {"AZURE_OPENAI_API_KEY": key},
        gemini_on_vertex: {"GOOGLE_VERTEX_BASE_URL": f"{url}/vertex/{key}.googleapis.com"},
    }
    return account, brake.env | it.env | recipes[how]


@pytest.mark.parametrize("how", MAIN)
def test_on_a_standing_proxy_it_finishes_and_stops_at_a_cut_stream_and_at_the_cap(brake, how):
    with set_up(brake, how) as it:
        account, env = point_at_a_server(brake, how, it)

        def run(script, meanwhile=lambda: None):
            it.cloud.script = script
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            command = [*it.agent.command(), *it.flags]
            with subprocess.Popen(command, env=env, cwd=brake.cwd, text=True, **streams) as process:
                try:
                    meanwhile()
                    return process.communicate(timeout=90)[0], process.returncode
                finally:
                    process.kill()

        def refusals(reason):
            return sum(
                each.get("count", 1) for each in brake.json("kills")["events"] if each["reason"] == reason
            )

        output, code = run(it.agent.runs("echo done > result.txt"))
        assert (code, "All finished" in output) == (0, True), output
        assert (brake.cwd / "result.txt").read_text() == "done\n"
        assert account.spent() == it.cloud.bill_micros > 0

        def kill_mid_stream():
            wait_until(lambda: any(call.usage.output for call in turns(it.cloud)[2:]), "the stream", 60)
            brake.ok("kill")

        output, code = run(
            lambda call: Reply("A long answer", pause=Gate()) if is_turn(call) else Reply(), kill_mid_stream
        )
        assert (code != 0, "brake: STOP. The kill switch is on" in output) == (True, True), output
        assert (len(turns(it.cloud)), refusals("killed")) == (3, 1)

        def spend_the_cap(call):
            if is_turn(call):
                brake.ok("cap", "set", "--day", 0)
            return it.agent.runs("true", times=9)(call)

        brake.ok("resume")
        output, code = run(spend_the_cap)
        assert (code != 0, "brake: STOP. Spend cap reached" in output) == (True, True), output
        assert (len(turns(it.cloud)), refusals("cap_exceeded")) == (4, 1)
