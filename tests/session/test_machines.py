"""Sessions behind a company's proxy, with few open files, and on a Python that lacks a function."""

import json
import resource
import subprocess
import sys

import pytest

from brake.agents.connection import Connection
from tests.support.company_proxy import CompanyProxy
from tests.support.fake_provider import Gate, Reply, Usage
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.sessions import PRINT_ENVIRONMENT, caller, proxy_variables, script, summary
from tests.support.waiting import wait_until

LOOPBACK = "localhost,127.0.0.1,::1"

SDKS = """
import gc; gc.disable()
import anthropic, openai
from google import genai
hello = [{"role": "user", "content": "Hello"}]
anthropic.Anthropic().messages.create(model="test-model", max_tokens=1000, messages=hello)
openai.OpenAI().chat.completions.create(model="test-model", max_tokens=1000, messages=hello)
with genai.Client() as client:
    client.models.generate_content(model="test-model", contents="Hello")
"""

# Prints its limit on open files, opens all of its calls at once, and prints how many passed.
PARALLEL = """
import http.client, json, os, resource, sys
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
calls = [http.client.HTTPConnection(os.environ["BRAKE_URL"][7:]) for _ in range(int(sys.argv[1]))]
for number, call in enumerate(calls):
    body = {"model": "test-model", "max_tokens": 10, "messages": [{"role": "user", "content": str(number)}]}
    headers = {"x-api-key": os.environ["BRAKE_KEY"], "anthropic-version": "2023-06-01"}
    headers["content-type"] = "application/json"
    call.request("POST", "/anthropic/v1/messages", json.dumps(body), headers)
print(sum(call.getresponse().status == 200 for call in calls))
"""


@pytest.fixture
def company():
    with CompanyProxy({}) as proxy:
        yield proxy


@pytest.mark.parametrize(
    ("given", "upper", "lower"),
    [
        ({}, "127.0.0.1", "127.0.0.1"),
        ({"no_proxy": ".corp, 10.0.0.0/8,"}, ".corp,10.0.0.0/8,127.0.0.1", ".corp,10.0.0.0/8,127.0.0.1"),
        ({"NO_PROXY": "127.0.0.1 a", "no_proxy": ""}, "127.0.0.1,a", "127.0.0.1,a"),
        ({"NO_PROXY": "a", "no_proxy": "b"}, "a,127.0.0.1", "b,127.0.0.1"),
        ({"NO_PROXY": " * "}, "*,127.0.0.1", "*"),
        ({"NO_PROXY": "*,a", "no_proxy": "*"}, "*,a,127.0.0.1", "*"),
    ],
)
def test_the_users_own_exemptions_are_kept_in_both_spellings(given, upper, lower):
    connection = Connection("", "", {}, [], {}, direct_hosts=["127.0.0.1"], folder="")
    assert connection.no_proxy(given) == {"NO_PROXY": upper, "no_proxy": lower}


@pytest.mark.parametrize("exempt", [{}, {"NO_PROXY": "*"}], ids=["none", "all"])
def test_the_sdks_reach_brake_and_not_the_companys_proxy(session, provider, company, exempt):
    result = session("--", sys.executable, "-c", SDKS, env=proxy_variables(company.url) | exempt)
    assert (result.returncode, company.requests) == (0, []), result.stderr
    assert [call.provider for call in provider.calls] == ["anthropic", "openai", "gemini"]


def test_the_command_keeps_the_companys_proxy_for_plain_http(session, company):
    child = json.loads(
        session("--", *PRINT_ENVIRONMENT, env=proxy_variables(company.url) | {"no_proxy": "wiki"}).stdout
    )
    assert child["http_proxy"] == child["HTTP_PROXY"] == company.url
    assert child["https_proxy"] == child["HTTPS_PROXY"] != company.url
    assert child["no_proxy"] == child["NO_PROXY"] == f"wiki,{LOOPBACK}"


def test_an_agent_is_exempted_although_its_script_set_no_proxy(brake, session):
    stand_in = script(brake.root / "bin/codex", '#!/bin/sh\necho "$no_proxy"')
    result = session("--", "sh", "-c", "no_proxy=wiki codex", env={"PATH": f"{stand_in.parent}:/bin"})
    assert result.stdout == f"wiki,{LOOPBACK}\n"


def test_a_session_on_a_server_reaches_it_and_not_the_companys_proxy(brake, company):
    server = brake.start("--host", "127.0.0.2")  # No usual list of exemptions has this address.
    minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions")
    env = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    assert "127.0.0.2" in server.url
    result = brake.run("session", "--", *caller(1), env=env | proxy_variables(company.url))
    assert (result.stdout, company.requests) == ("200\n", []), result.stderr


@pytest.mark.parametrize(
    ("command", "keys", "code"),
    [
        ("claude", {}, 2),
        ("codex", {"ANTHROPIC_API_KEY": "made-up"}, 0),
        ("true", {"ANTHROPIC_API_KEY": "made-up"}, 2),
        ("true", {"OPENAI_API_KEY": "made-up"}, 0),
    ],
)
def test_a_socks_proxy_is_refused_at_the_start_only_if_the_run_needs_it(brake, provider, command, keys, code):
    brake.configure(providers={"openai": {"baseUrl": provider.base_url("openai")}})
    program = script(brake.root / "bin" / command, "#!/bin/sh\necho ran")
    result = brake.run("session", "--", program, env=keys | {"ALL_PROXY": "socks5://127.0.0.1:1"})
    assert (result.returncode, result.stdout) == (code, "" if code else "ran\n"), result.stderr
    assert ("ALL_PROXY names a SOCKS proxy" in result.stderr) == bool(code)


@pytest.mark.parametrize("flags", [(), ("--isolate",)], ids=["plain", "isolated"])
def test_200_parallel_calls_pass_with_256_open_files_and_the_command_keeps_its_limit(brake, provider, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    gate = Gate()
    provider.script = Reply(usage=Usage(input=10, output=10), gate=gate)
    limits = (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    process = brake.popen(
        *("session", *flags, "--", sys.executable, "-c", PARALLEL, 200),
        env=PROVIDER_KEYS,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
    )
    wait_until(lambda: len(provider.calls) == 200, "all of the calls to be open at once")
    gate.open()
    output, errors = process.communicate()
    assert output.split() == ["256", "200"], errors
    assert summary(errors)["spentMicros"] == provider.bill_micros


def test_the_sandbox_needs_no_memfd_create(brake, session):
    """conda-forge builds Python without it."""
    require("bwrap", "install bubblewrap")
    launcher = "import os\nvars(os).pop('memfd_create', None)\nfrom brake.cli import brake\nbrake()"
    brake.command = script(brake.root / "launcher/brake", f"#!{sys.executable}\n{launcher}")
    result = session("--isolate", "--", "grep", "Seccomp:", "/proc/self/status")
    assert (result.returncode, result.stdout.split()) == (0, ["Seccomp:", "2"]), result.stderr
