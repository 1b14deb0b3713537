"""The user's own gateway: calls go where they would without Brake, with the same key, and are metered."""

import json
import sys

import pytest

from brake.agents import gateways
from brake.agents.connection import Connection, Gateway
from brake.core.errors import BrakeError
from brake.policy.settings.parse import parse
from brake.proxy.scrub import Scrubber
from tests.support.fake_provider import FakeProvider, Reply, Usage
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.sessions import PRINT_ENVIRONMENT, caller, script, summary

THEIRS = "third-party-made-up-key-0123"
PROXY = "http://127.0.0.1:1"
CONNECTION = Connection(PROXY, "sb_live_made_up", {}, ["anthropic", "openrouter"], {}, [], "")

# Calls as OpenAI's SDK would, after whatever is put before it.
CHAT = """
import json, os, urllib.request
body = {"model": "test-model", "max_tokens": 1000, "messages": [{"role": "user", "content": "Hi"}]}
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
url = os.environ["OPENAI_BASE_URL"].rstrip("/") + "/chat/completions"
urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
"""
WITH_SDK = """
import dotenv, openai
for override in (False, True):
    dotenv.load_dotenv(override=override)
    openai.OpenAI().chat.completions.create(model="test-model", messages=[{"role": "user", "content": "Hi"}])
"""
# Loads a file in the way that npm's dotenv does, from where that is installed.
NODE_LOADER = """
exports.config = (override) => {
  const values = require("util").parseEnv(require("fs").readFileSync(process.cwd() + "/.env", "utf8"));
  for (const name in values)
    if (override || !Object.hasOwn(process.env, name)) process.env[name] = values[name];
};
"""
NODE_APP = """
(async () => { for (const override of [false, true]) {
  require("dotenv").config(override);
  const body = JSON.stringify({model: "test-model", messages: [{role: "user", content: "Hi"}]});
  const headers = {authorization: "Bearer " + process.env.OPENAI_API_KEY, "content-type": "application/json"};
  await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {method: "POST", headers, body});
} })();
"""
# Asks for an address as a shim does, and calls it with the session key.
THROUGH = """
import json, os, sys, urllib.error, urllib.request
from brake.agents.connection import Connection, Gateway
from brake.agents.gateways import address
folder = os.path.dirname(os.environ["PATH"].split(":")[0])
connection = Connection(*json.load(open(folder + "/connection.json")))._replace(isolated=False)
for url, variable in json.loads(sys.argv[1]):
    base = address(connection, Gateway(url, "anthropic", "a file", False, variable))
    body = {"model": "test-model", "max_tokens": 1000, "messages": [{"role": "user", "content": url}]}
    headers = {"x-api-key": connection.key, "anthropic-version": "2023-06-01"}
    headers["content-type"] = "application/json"
    request = urllib.request.Request(base + "/v1/messages", json.dumps(body).encode(), headers)
    try:
        urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        print(error.status)
"""


@pytest.fixture
def gateway(brake):
    script(brake.cwd / "claude", "")  # An installed agent, so that the session's folder is on PATH.
    brake.env["PATH"] += f":{brake.cwd}"
    with FakeProvider(Reply(usage=Usage(input=10, output=1000))) as fake:
        yield fake


def save_dotenv(brake, gateway, key=THEIRS):
    (brake.cwd / ".env").write_text(
        f"OPENAI_BASE_URL={gateway.base_url('local')}/v1/\nOPENAI_API_KEY={key}\n"
    )


def assert_metered_at(gateway, provider, result, keys):
    assert result.returncode == 0, result.stderr
    assert ([call.key for call in gateway.calls], provider.requests) == (keys, []), result.stderr
    assert summary(result.stderr)["spentMicros"] == gateway.bill_micros > 0


def test_a_dotenv_files_key_goes_to_its_gateway_with_or_without_override(brake, provider, gateway, session):
    save_dotenv(brake, gateway)
    result = session("--", sys.executable, script(brake.cwd / "app.py", WITH_SDK))
    assert_metered_at(gateway, provider, result, [THEIRS, THEIRS])
    assert f"loads {brake.cwd}/.env calls {gateway.url}, metered" in result.stderr


def test_node_follows_a_dotenv_file_too(brake, provider, gateway, session):
    save_dotenv(brake, gateway)
    script(brake.cwd / "node_modules/dotenv/index.js", NODE_LOADER)
    result = session("--", require("node", "install Node"), script(brake.cwd / "app.js", NODE_APP))
    assert_metered_at(gateway, provider, result, [THEIRS, THEIRS])


def test_a_dotenv_files_key_reaches_its_gateway_whatever_loads_it(brake, provider, gateway):
    save_dotenv(brake, gateway)
    result = brake.run("session", "--", "env", f"OPENAI_API_KEY={THEIRS}", sys.executable, "-I", "-c", CHAT)
    assert_metered_at(gateway, provider, result, [THEIRS])


def test_a_program_that_does_not_load_the_file_keeps_its_provider(brake, provider, gateway, session):
    save_dotenv(brake, gateway)
    script(brake.cwd / "site/sitecustomize.py", "print('mine too')")
    result = session("--", sys.executable, "-c", "open('.env')" + CHAT, env={"PYTHONPATH": "site"})
    assert ([call.key for call in provider.calls], gateway.requests) == (
        [PROVIDER_KEYS["OPENAI_API_KEY"]],
        [],
    )
    assert result.stdout.count("mine too") == 2  # Brake's own Python, and the command's.


@pytest.mark.parametrize("key", ["", "${ANTHROPIC_API_KEY}"])
def test_no_key_is_lent_to_an_address_in_a_dotenv_file(brake, provider, gateway, session, key):
    save_dotenv(brake, gateway, key)
    session("--", sys.executable, "-c", "import dotenv; dotenv.load_dotenv()" + CHAT)
    assert ([call.key for call in gateway.requests], provider.requests) == ([""], [])


def test_a_bad_address_in_a_dotenv_file_is_named(brake, session):
    (brake.cwd / ".env").write_text("OPENAI_BASE_URL=gateway.example\n")
    result = session("--", "echo", "started")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"OPENAI_BASE_URL in {brake.cwd}/.env" in result.stderr


def test_a_server_meters_only_the_gateways_that_it_knows(brake, provider, gateway):
    save_dotenv(brake, gateway)
    token = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--total", "5")["token"]

    def run():
        server = brake.start()
        env = {"BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url, "BRAKE_KEY": token}
        code = "import dotenv; dotenv.load_dotenv()" + CHAT.replace(
            "\nurl =", '\nheaders["x-brake-key"] = os.environ["BRAKE_KEY"]\nurl ='
        )
        return brake.run("session", "--", sys.executable, "-c", code, env=env)

    refused = run()
    assert refused.returncode == 1
    assert f"{brake.cwd}/.env names and the Brake server does not know" in refused.stderr
    office = {"format": "openai", "baseUrl": gateway.base_url("local")}
    prices = {"office/test-model": brake.settings["prices"]["openai/test-model"]}
    brake.configure(providers=brake.settings["providers"] | {"office": office}, prices=prices)
    assert_metered_at(gateway, provider, run(), [THEIRS])


def test_several_gateways_at_once_each_get_only_the_key_that_is_theirs(brake, provider, gateway, session):
    brake.configure(providers={})
    with FakeProvider() as other:
        wanted = [(gateway.base_url("anthropic"), "ANTHROPIC_API_KEY"), (other.base_url("anthropic"), "")]
        result = session("--", sys.executable, "-c", THROUGH, json.dumps(wanted))
    assert [call.key for call in other.requests] == [""], result.stderr
    assert_metered_at(gateway, provider, result, [PROVIDER_KEYS["ANTHROPIC_API_KEY"]])


def test_an_isolated_command_cannot_have_a_key_lent_to_an_address_of_its_own(brake, gateway, session):
    require("bwrap", "install bubblewrap")
    brake.configure(providers={})
    wanted = [(gateway.base_url("anthropic"), "ANTHROPIC_API_KEY")]
    result = session("--isolate", "--", sys.executable, "-c", THROUGH, json.dumps(wanted))
    assert [call.key for call in gateway.requests] == [""], result.stderr


def test_a_built_in_host_in_a_makers_variable_becomes_that_provider(brake, provider, session):
    providers = {"deepseek": brake.settings["providers"]["deepseek"]}
    brake.configure(providers=providers, prices={"deepseek/test-model": {"input": 3, "output": 15}})
    env = {"OPENAI_BASE_URL": "https://api.deepseek.com", "OPENAI_API_KEY": THEIRS}
    result = session("--", sys.executable, "-c", CHAT, env=env)
    sent = [(call.provider, call.path, call.key) for call in provider.requests]
    assert sent == [("deepseek", "/chat/completions", THEIRS)], result.stderr
    assert [row["provider"] for row in brake.calls()] == ["deepseek"]
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros


def test_an_unknown_host_has_any_lists_price_and_is_never_asked_to_count(brake, gateway, session):
    brake.configure(providers={}, prices={})
    gateway.script = Reply(usage=Usage(input=10, output=100))
    env = {"ANTHROPIC_BASE_URL": gateway.base_url("anthropic")}
    long = {"model": "claude-sonnet-4-6", "system": "word " * 20_000}
    result = session("--budget", "0.2", "--", *caller(1), env=env | {"MORE": json.dumps(long)})
    assert [call.api for call in gateway.requests if call.api == "count"] == [], result.stderr
    result = session("--", *caller(1), env=env | {"MORE": json.dumps({"model": "glm-5.1"})})
    assert gateway.requests[-1].body["model"] == "glm-5.1", result.stderr


def test_shared_tokens_and_keys_whose_sdks_ignore_the_proxy_stay_usable(session):
    kept = ("HF_TOKEN", "MISTRAL_API_KEY", "XAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID")
    mine = {name: f"made-up-value-of-{name}" for name in (*kept, "GROQ_API_KEY")}
    result = session("--", *PRINT_ENVIRONMENT, env=mine | {"OLLAMA_HOST": "0.0.0.0:11434"})
    env = json.loads(result.stdout)
    assert [env[name] for name in kept] == [mine[name] for name in kept]
    assert env["GROQ_API_KEY"] == env["BRAKE_KEY"]
    assert (env["GROQ_BASE_URL"], env["OLLAMA_HOST"]) == tuple(
        f"{env['BRAKE_URL']}/{x}" for x in ("groq", "ollama")
    )
    assert env["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] == f"{env['BRAKE_URL']}/bedrock/{env['BRAKE_KEY']}"
    assert "AZURE_OPENAI_ENDPOINT" not in env


@pytest.mark.parametrize(
    "url", ["https://llm.example", "https://api.z.ai/api/anthropic", "http://api.anthropic.com"]
)
def test_a_project_that_names_an_address_and_no_key_is_refused(url):
    with pytest.raises(BrakeError, match=r"\.claude/settings\.json names without a key"):
        gateways.address(
            CONNECTION, Gateway(url, "anthropic", ".claude/settings.json", True, "ANTHROPIC_API_KEY")
        )


def test_an_address_is_good_only_in_the_session_that_made_it():
    gateway = Gateway("https://openrouter.ai/api/v1/", "openai", "a file", True, "OPENROUTER_API_KEY")
    prefix = gateways.address(CONNECTION, gateway).removeprefix(PROXY + "/")
    assert gateways.read(prefix, CONNECTION.key) == (
        "https://openrouter.ai/api/v1",
        "openai",
        "OPENROUTER_API_KEY",
    )
    assert gateways.read(prefix, "sb_live_another") is None


def test_a_placeholder_key_stays_in_a_models_words():
    text = b"KEY=sk-no-key-required or " + THEIRS.encode()
    scrubber = Scrubber(["sk-no-key-required", THEIRS], is_models_answer=True)
    assert scrubber.body(text) == b"KEY=sk-no-key-required or [redacted]"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"office": {"format": "claude", "baseUrl": PROXY}}, "must be one of openai, anthropic, gemini"),
        ({"office": {"format": "gemini"}}, "baseUrl is needed"),
        ({"openai": {"free": True}}, "never free"),
        ({"azur": {"models": {"prod": "gpt-5.5"}}}, "check its spelling"),
        ({"azure": {"models": {"prod": 5}}}, "a name for each name"),
        ({"azure": {"model": {"prod": "gpt-5.5"}}}, "did you mean models"),
    ],
)
def test_a_mistake_in_a_providers_settings_is_named(entry, cause):
    with pytest.raises(ValueError, match=cause):
        parse({"providers": entry})
