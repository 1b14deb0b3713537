"""Each SDK's cloud client, set up by variables alone, finishes, stops at a kill and stops at the cap."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.fake_bedrock import AWS_ENV, FakeBedrock
from tests.support.fake_clouds import AZURE_KEY, FOUNDRY_KEY, PROJECT, FakeAzure, FakeVertex
from tests.support.fake_provider import Reply
from tests.support.sessions import summary

# For each line of input, it calls every client and prints a line of what they said.
APP = """
import gc; gc.disable()
import json, sys, anthropic, boto3, openai
from google import genai
hello, on_aws = [{"role": "user", "content": "Hello"}], "us.anthropic.claude-sonnet-4-6"
turns = [{"role": "user", "content": [{"text": "Hello"}]}]
aws, google = boto3.client("bedrock-runtime"), genai.Client()

def claude(client, model="claude-sonnet-4-6"):
    return lambda: client.messages.create(model=model, max_tokens=500, messages=hello).content[0].text

def gpt(client, model):
    return lambda: client.responses.create(model=model, input="Hello", max_output_tokens=500).output_text

clients = [
    lambda: aws.converse(modelId=on_aws, messages=turns)["output"]["message"]["content"][0]["text"],
    claude(anthropic.AnthropicBedrock(), on_aws),
    claude(anthropic.AnthropicBedrockMantle(), "anthropic.claude-sonnet-4-6"),
    claude(anthropic.AnthropicVertex()),
    claude(anthropic.AnthropicFoundry()),
    gpt(openai.BedrockOpenAI(), "openai.gpt-5.5"),
    gpt(openai.AzureOpenAI(), "gpt-5.5"),
    lambda: google.models.generate_content(model="gemini-3.1-pro-preview", contents="Hello").text,
]

def said(ask):
    try:
        return ask()
    except Exception as error:
        return str(error)

for _ in sys.stdin:
    print(json.dumps([said(ask) for ask in clients]), flush=True)
"""
CLIENTS = 8
MODEL_SCOPES = ["model:claude-sonnet-4-6"] * 5 + ["model:gpt-5.5"] * 2 + ["model:gemini-3.1-*"]


def test_every_client_finishes_and_then_stops_with_no_retry(brake):
    with FakeBedrock() as bedrock, FakeVertex() as vertex, FakeAzure() as azure:
        clouds = (bedrock, vertex, azure)
        for cloud in clouds:
            cloud.script = Reply("The sky is blue.")
        brake.configure(providers=bedrock.settings | vertex.settings | azure.settings)
        env = AWS_ENV | {"AWS_DEFAULT_REGION": "us-east-1"} | vertex.save_login(brake.home)
        env |= {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_CLOUD_LOCATION": "global"}
        env |= {"ANTHROPIC_VERTEX_PROJECT_ID": PROJECT, "CLOUD_ML_REGION": "global"}
        env |= {"AZURE_OPENAI_API_KEY": AZURE_KEY, "OPENAI_API_VERSION": "2025-04-01"}
        env |= {"ANTHROPIC_FOUNDRY_API_KEY": FOUNDRY_KEY}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        session = brake.popen("session", "--", sys.executable, "-c", APP, env=env, **pipes)

        def ask_all():
            print(file=session.stdin, flush=True)
            return json.loads(session.stdout.readline() or pytest.fail(session.stderr.read()))

        assert ask_all() == ["The sky is blue."] * CLIENTS
        brake.ok("kill")
        assert [each for each in ask_all() if "brake: STOP. The kill switch is on" not in each] == []
        brake.ok("resume")
        for scope in set(MODEL_SCOPES):
            brake.ok("cap", "set", scope, "--week", 0)
        assert [re.search(r"Spend cap reached for (\S+)", each)[1] for each in ask_all()] == MODEL_SCOPES
        for scope in set(MODEL_SCOPES):
            brake.ok("cap", "rm", scope)
        brake.ok("cap", "set", "--day", 0)
        assert [each for each in ask_all() if "brake: STOP. Spend cap reached" not in each] == []

        found = summary(session.communicate(timeout=60)[1])
        assert found["refused"] == 3 * CLIENTS
        assert found["spentMicros"] == -(-sum(cloud.bill_picos for cloud in clouds) // 10**6)
        assert sum(len(cloud.calls) for cloud in clouds) == CLIENTS
        assert [cloud.rejections for cloud in clouds] == [[], [], []]
