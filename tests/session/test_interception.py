"""Whole sessions whose commands call hard-coded hosts, with keys of their own."""

import json
import shlex
import ssl
from pathlib import Path

import pytest

from tests.support.fake_provider import TEST_MODEL
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.sessions import PRINT_ENVIRONMENT, summary

PAID = "api.cohere.com"
GATEWAY = "llm.corp.example"
OPENAI = "api.openai.com"


def curl(url, *more):
    """A line of shell that prints the status, which is 000 if there was no connection."""
    options = ("-s", "-o", "/dev/null", "-w", "%{http_code}\n")
    return shlex.join([require("curl", "install curl"), *options, url, *more])


def get(host):
    return curl(f"https://{host}/")


def chat(prompt, key=PROVIDER_KEYS["OPENAI_API_KEY"], host=OPENAI):
    body = {"model": TEST_MODEL, "max_tokens": 1000, "messages": [{"role": "user", "content": prompt}]}
    line = curl(f"https://{host}/v1/chat/completions", "--json", json.dumps(body))
    return f'{line} -H "Authorization: Bearer {key}"'


def shell(*lines):
    return ("--", "sh", "-c", "\n".join([*lines, "true"]))


@pytest.fixture(autouse=True)
def sites(internet):
    for host in (PAID, "api.deepl.com", "example.com"):
        internet.site(host)


def on_a_server(brake):
    server = brake.start()
    key = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions")["token"]
    return {"BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url, "BRAKE_KEY": key}


@pytest.mark.parametrize("flags", [(), ("--isolate",)], ids=["plain", "isolated"])
@pytest.mark.parametrize("where", [lambda _: {}, on_a_server], ids=["embedded", "server"])
def test_a_hard_coded_host_stops_at_the_cap_and_so_do_paid_hosts(brake, session, internet, where, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    calls = (chat("one"), chat("two", "$BRAKE_KEY"), chat("three"))
    command = shell(get(PAID), *calls, get("api.deepl.com"), get("example.com"))
    result = session("--budget", "0.04", *flags, *command, env=where(brake))

    assert result.stdout.split() == ["200", "200", "200", "402", "000", "200"], result.stderr
    ended = summary(result.stderr)
    assert ended["spentMicros"] == internet.bill_micros == 30_060
    assert (ended["unmeteredHosts"], ended["blockedHosts"]) == ([PAID], ["api.deepl.com"])
    assert f"so with no cap: {PAID}." in result.stderr
    assert "and blocked: api.deepl.com." in result.stderr
    assert "example.com" not in result.stderr and "warning" not in result.stderr
    assert f"with no cap: {PAID}" in brake.run("doctor").stdout
    assert list(brake.ledger_path.parent.glob("run/*/*.pem")) == []


def test_a_servers_gateway_is_metered_and_its_strictness_blocks_paid_hosts(
    brake, session, internet, provider
):
    internet.site(GATEWAY, lambda exchange: exchange.forward(provider.base_url("openai")))
    brake.configure(strict=True, providers={"openai": {"baseUrl": f"https://{GATEWAY}"}})
    result = session(*shell(chat("one", host=GATEWAY), get(PAID)), env=on_a_server(brake))
    ended = summary(result.stderr)
    assert result.stdout.split() == ["200", "000"]
    assert (ended["spentMicros"], ended["blockedHosts"]) == (15_030, [PAID])


def test_a_gateway_in_the_environment_is_metered_at_its_own_address_too(session, internet, provider):
    internet.site(GATEWAY, lambda exchange: exchange.forward(provider.base_url("openai")))
    result = session(*shell(chat("one", host=GATEWAY)), env={"OPENAI_BASE_URL": f"https://{GATEWAY}/v1"})
    assert summary(result.stderr)["spentMicros"] == internet.bill_micros == 15_030


def test_no_proxy_exempts_a_metered_host_from_the_users_proxy_but_not_from_brake(session, internet):
    """With no way to OpenAI but the user's proxy, it takes Brake to answer at all."""
    env = {"no_proxy": "openai.com,.corp.example"}
    result = session("--budget", "0", *shell(chat("one"), 'echo "$NO_PROXY"'), env=env)
    assert result.stdout.split() == ["402", ".corp.example,localhost,127.0.0.1,::1"]
    assert internet.asked_for == []


def test_the_commands_roots_are_the_users_and_the_sessions(session, internet, tmp_path):
    broken = tmp_path / "broken.pem"
    broken.write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    keep = 'cp "$SSL_CERT_FILE" all.pem; cp "$NODE_EXTRA_CA_CERTS" node.pem; pwd'
    folder = Path(session(*shell(keep), env={"AWS_CA_BUNDLE": str(broken)}).stdout.strip())

    def names(file):
        return [str(each["subject"]) for each in ssl.create_default_context(cafile=file).get_ca_certs()]

    (company,) = names(internet.authority.path)
    (own,) = set(names(folder / "node.pem")) - {company}
    assert "Brake session CA" in own
    assert {company, own} < set(names(folder / "all.pem"))


@pytest.mark.parametrize("by_setting", [False, True])
def test_without_interception_the_users_variables_are_left_alone(brake, session, internet, by_setting):
    brake.configure(session={"intercept": not by_setting})
    result = session(*([] if by_setting else ["--no-intercept"]), "--", *PRINT_ENVIRONMENT)
    child = json.loads(result.stdout)
    assert {name: child[name] for name in internet.env} == internet.env
    assert child.keys().isdisjoint({"NODE_OPTIONS", "NODE_USE_ENV_PROXY", "AWS_CA_BUNDLE"})
    assert "Interception is off" in result.stderr


def test_settings_give_the_defaults_and_a_flag_beats_each(brake, session, internet):
    brake.configure(session={"budgetUsd": 0.5, "dayBudgetUsd": 0.25, "unmetered": [OPENAI]})
    command = shell(chat("one"), get(PAID))

    by_settings = session("--strict", "--fail-on-stop", *command)
    ended = summary(by_settings.stderr)
    assert (by_settings.stdout.split(), by_settings.returncode) == (["200", "000"], 3)
    assert (ended["budget"], ended["spentMicros"], internet.bill_micros) == ("$0.50", 0, 15_030)
    assert (ended["unmeteredHosts"], ended["blockedHosts"]) == ([OPENAI], [PAID])
    assert "agent:cli has only $0.25 left" in by_settings.stderr
    assert "run with --keep-env OPENAI_API_KEY" in by_settings.stderr

    by_flags = session("--strict", "--budget", 2, "--day-budget", 1, "--unmetered", PAID, *command)
    ended = summary(by_flags.stderr)
    assert by_flags.stdout.split() == ["200", "200"]
    assert (ended["budget"], ended["spentMicros"], ended["unmeteredHosts"]) == ("$2.00", 15_030, [PAID])
    assert "agent:cli has only $1.00 left" in by_flags.stderr


@pytest.mark.parametrize(("key", "status"), [(PROVIDER_KEYS["OPENAI_API_KEY"], "200"), ("", "402")])
def test_keep_env_lets_its_provider_by_only_if_there_is_a_key_to_keep(session, key, status):
    result = session(
        "--budget", 0, "--keep-env", "OPENAI_API_KEY", *shell(chat("one")), env={"OPENAI_API_KEY": key}
    )
    assert result.stdout.split() == [status]
    assert summary(result.stderr)["unmeteredHosts"] == ([OPENAI] if key else [])


def test_a_flag_that_needs_interception_is_refused_without_it(session):
    result = session("--no-intercept", "--unmetered", PAID, "--", "true")
    assert (result.returncode, "--unmetered does nothing" in result.stderr) == (2, True)
