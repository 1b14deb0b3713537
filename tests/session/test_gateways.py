"""The user's own gateway: calls go where they would without Brake, with the same key, and are metered."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from brake.agents import gateways
from brake.agents.connection import Connection, Gateway
from brake.core.errors import BrakeError
from brake.policy.settings.parse import parse
from brake.proxy.scrub import Scrubber
from brake.server.gateways import setup_for
from brake.session import dotenv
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


def test_an_address_and_its_key_may_be_in_two_files_of_which_the_first_loaded_wins(
    brake, provider, gateway, session
):
    (brake.cwd / ".env.local").write_text(f"OPENAI_BASE_URL={gateway.base_url('local')}/v1\n")
    (brake.cwd / ".env").write_text(f"OPENAI_BASE_URL=http://127.0.0.1:1/v1\nOPENAI_API_KEY={THEIRS}\n")
    code = "import dotenv; dotenv.load_dotenv('.env.local'); dotenv.load_dotenv('.env')" + CHAT
    result = session("--", sys.executable, script(brake.cwd / "tools/app.py", code))
    assert_metered_at(gateway, provider, result, [THEIRS])


def test_nodes_own_env_file_flag_is_followed_from_a_script(brake, provider, gateway, session):
    save_dotenv(brake, gateway)
    app = script(brake.cwd / "app.js", NODE_APP.replace('require("dotenv").config(override);', ""))
    result = session("--", "sh", "-c", f"{require('node', 'install Node')} --env-file .env {app}")
    assert_metered_at(gateway, provider, result, [THEIRS, THEIRS])


@pytest.mark.parametrize(
    ("command", "is_loaded"),
    [("bun app.ts", True), ("uv run --env-file .env app.py", True), ("uv run app.py", False)],
)
def test_a_runner_that_loads_the_file_at_its_start_finds_room_for_the_key(
    tmp_path, monkeypatch, command, is_loaded
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL=https://llm.example/v1\nOPENAI_API_KEY={THEIRS}\n")
    env = {"OPENAI_BASE_URL": f"{PROXY}/openai/v1", "OPENAI_API_KEY": CONNECTION.key}
    dotenv.follow(command.split(), env, CONNECTION._replace(folder=str(tmp_path)), is_agent=False)
    assert ("OPENAI_API_KEY" not in env, gateways.VIA in env["OPENAI_BASE_URL"]) == (is_loaded, is_loaded)


def test_a_local_server_that_has_yet_to_start_is_not_taken_for_brake(monkeypatch):
    monkeypatch.setattr(gateways, "is_brake", lambda origin: None)
    ours = ("8080/anthropic", "8080/vertex.googleapis.com", "4100", "4100/v1")
    for end in (*ours, "8080", "8080/v1", "8000/openai/v1"):
        assert gateways.leads_to_brake(f"http://localhost:{end}") == (end in ours), end


def test_an_address_in_the_shell_that_is_outranked_is_named(brake, session):
    brake.configure(providers={"anthropic": brake.settings["providers"]["anthropic"]})
    names = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE")
    result = session("--", "true", env={name: f"https://{at}.example/v1" for at, name in enumerate(names)})
    assert "calls do not go to https://0.example, which ANTHROPIC_BASE_URL names" in result.stderr
    assert "OPENAI_API_BASE is not used, since OPENAI_BASE_URL names another" in result.stderr


def test_ollamas_variable_may_be_a_bare_host_and_a_server_or_api_may_take_a_hosts_id(brake, gateway, session):
    brake.configure(providers={"groq": {"format": "openai", "baseUrl": gateway.base_url("local")}})
    route = {"method": "POST", "path": "/search", "pricing": {"model": "perRequest", "usd": 0.01}}
    api = {"id": "cerebras", "origin": gateway.url, "auth": {"type": "none"}, "routes": [route]}
    brake.json("custom-apis", "add", script(brake.cwd / "api.json", json.dumps(api | {"id": "acme"})))
    (path,) = brake.root.rglob("ledger.db")
    with closing(sqlite3.connect(path)) as ledger, ledger:  # As the first release could have stored it.
        ledger.execute("UPDATE documents SET body = replace(body, 'acme', 'cerebras')")
    mine = {"GROQ_API_KEY": THEIRS, "CEREBRAS_API_KEY": "made-up-key-for-cerebras"}
    code = f"import os; assert {mine}.items() <= os.environ.items()"
    code += "; assert not {'GROQ_BASE_URL', 'CEREBRAS_BASE_URL'} & os.environ.keys()"
    code += CHAT.replace('"OPENAI_BASE_URL"].rstrip("/") + "', '"OLLAMA_HOST"] + "/v1')
    bare = gateway.base_url("local").removeprefix("http://")
    result = session("--", sys.executable, "-c", code, env=mine | {"OLLAMA_HOST": bare})
    assert (result.returncode, len(gateway.calls)) == (0, 1), result.stderr
    assert [row["provider"] for row in brake.calls()] == ["ollama"]


def test_a_key_stored_for_the_users_own_server_is_not_lent_to_the_host_of_that_name():
    ticket = gateways.Ticket("https://api.groq.com/openai/v1", "openai", "GROQ_API_KEY")
    own = parse({"providers": {"groq": {"format": "openai", "baseUrl": "https://llm.example"}}})
    assert [setup_for(ticket, {}, each).key_variable for each in (own, parse({}))] == ["", None]


def test_a_gateway_whose_counter_leaves_out_the_system_prompt_cannot_pass_the_cap(brake, gateway, session):
    brake.configure(providers={})
    gateway.script = Reply(usage=Usage(input=25_000, output=10))
    env = {
        "ANTHROPIC_BASE_URL": gateway.base_url("anthropic"),
        "MORE": json.dumps({"system": "word " * 20_000}),
    }
    result = session("--budget", "0.5", "--", *caller(9), env=env)
    assert (result.stdout.split()[0], result.stdout.split()[-1]) == ("200", "402"), result.stderr
    assert gateway.requests == gateway.calls
    assert gateway.bill_micros <= 500_000


@pytest.mark.parametrize("lent", [True, False])
def test_a_model_may_write_the_placeholder_key_that_its_call_carries(brake, gateway, session, lent):
    brake.configure(providers={})
    key = "sk-no-key-required"
    gateway.script = Reply(text=f"API_KEY={key}")
    code = (
        CHAT.replace("\nurllib.request.urlopen", "\nreply = urllib.request.urlopen") + "print(reply.read())"
    )
    env = {"OPENAI_BASE_URL": gateway.base_url("local") + "/v1", "OPENAI_API_KEY": key}
    result = session(
        "--", "env", *[f"OPENAI_API_KEY={key}"] * (not lent), sys.executable, "-c", code, env=env
    )
    assert ([call.key for call in gateway.calls], f"API_KEY={key}" in result.stdout) == ([key], True)
