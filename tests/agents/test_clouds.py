"""Each real agent, set up for its cloud as usual, finishes, stops at a cap and stops at a kill."""

import json
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from tests.support import fake_bedrock, fake_clouds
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
from tests.support.fake_provider import FakeProvider, Reply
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
    env = {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "us-east5"}
    env |= {"ANTHROPIC_VERTEX_PROJECT_ID": fake_clouds.PROJECT, **cloud.save_login(brake.home)}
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
        prefix = getattr(cloud, "prefix", "bedrock")
        brake.configure(providers={prefix: {"baseUrl": cloud.base_url(prefix)}})
        brake.env |= {
            "AWS_EC2_METADATA_DISABLED": "true",
            "METADATA_SERVER_DETECTION": "none",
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

        def script(call):
            output = (call.limit or call.spec.max_output) - 1
            tools = [it.agent.shell(f"echo {call.tool_results}")]
            return Reply(tools=tools, output_tokens=output) if is_turn(call) else Reply()

        it.cloud.script = script
        result = brake.run(*it.session("--budget", 2), env=it.env)
        found = summary(result.stderr)
        assert (result.returncode != 0, found["refused"], found["stoppedBy"]) == (True, 1, "budget_exceeded")
        assert (result.stdout + result.stderr).count("brake: STOP. Spend cap reached") >= 2  # Its and ours.
        assert 1_000_000 < found["spentMicros"] == it.cloud.bill_micros <= 2_000_000


@pytest.mark.parametrize("how", MAIN)
def test_stops_at_a_kill_without_a_retry(brake, how):
    with set_up(brake, how) as it:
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
