"""What a session makes of the user's hosts, settings, NO_PROXY and CA files. No process is started."""

from pathlib import Path

import pytest
from requests.utils import should_bypass_proxies

from brake.core.host_patterns import host_pattern
from brake.policy.settings.model import SessionDefaults
from brake.policy.settings.parse import parse
from brake.session import proxy_variables
from tests.support.certificates import Authority

WATCHED = ("api.openai.com", "bedrock-runtime.*.amazonaws.com", "*.openai.azure.com", "10.1.2.3")


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        (" API.Cohere.com. ", "api.cohere.com"),
        ("https://api.cohere.com/v2/chat?key=1", "api.cohere.com"),
        (".example.com", "*.example.com"),
        ("bedrock-runtime.*.amazonaws.com", "bedrock-runtime.*.amazonaws.com"),
        ("localhost:5432", "localhost:5432"),
        ("::1", "[::1]"),
        ("[0::1]:80", "[::1]:80"),
        ("bücher.example", "xn--bcher-kva.example"),
    ],
)
def test_a_host_is_read_as_people_type_it(typed, pattern):
    assert host_pattern(typed) == pattern


@pytest.mark.parametrize(
    "typed",
    [
        *("", "*", "*.*", "a.com,b.com", "a.com b.com", "a..com", "a.com:0", "a.com:70000", "10.0.0.0/8"),
        *("https://me:hunter2@a.com", "a\nb", "[a]", "a." * 200 + "com", "\udcff.com"),
    ],
    ids=lambda typed: ascii(typed[:30]),
)
def test_anything_else_is_refused_without_being_quoted(typed):
    with pytest.raises(ValueError, match=r"^must (be one host|have a port)") as refusal:
        host_pattern(typed)
    assert "hunter2" not in str(refusal.value)


def test_session_settings_are_read_as_people_type_them():
    typed = {"budgetUsd": "$2.50", "dayBudgetUsd": 0, "intercept": "off", "unmetered": "API.x.ai"}
    read = parse({"session": typed | {"allowHosts": ["localhost:5432"]}}).session
    assert read == SessionDefaults(2_500_000_000, 0, False, ("api.x.ai",), ("localhost:5432",))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"session": {"budgetUsd": None}}, "session.budgetUsd must be a dollar amount; leave it out"),
        ({"session": {"budget": 1}}, "session.budget is not a setting; did you mean budgetUsd"),
        ({"session": {"cap": 1}}, "session.cap is not a setting; the settings are budgetUsd"),
        ({"session": {"unmetered": ["a b"]}}, "session.unmetered has an entry that is not valid"),
        ({"budgetUsd": 1}, "budgetUsd (belongs inside|is not a setting)"),
        ({"intercept": False}, 'intercept belongs inside "session"'),
    ],
)
def test_a_session_setting_that_would_be_lost_is_refused(document, cause):
    with pytest.raises(ValueError, match=cause):
        parse(document)


def test_no_proxy_loses_what_any_client_takes_to_cover_a_watched_host():
    covering = [
        *("api.openai.com", "API.OpenAI.com:443", ".openai.com", "*.openai.com", "https://api.openai.com/"),
        *("com", "ai.com", "*", ".", "eu-west-1.amazonaws.com", "runtime.eu-west-1.amazonaws.com"),
        *("mine.openai.azure.com", "a.b.openai.azure.com", "10.0.0.0/8", "10.1.2.3:443"),
    ]
    others = [
        "localhost",
        ".corp.example",
        "chat.openai.com",
        "s3.eu-west-1.amazonaws.com",
        "::1",
        "10.2.0.0/16",
    ]
    listed = ", ".join(covering + others)
    env = proxy_variables.without_exemptions({"NO_PROXY": listed, "no_proxy": listed}, WATCHED, "gate")
    assert env == dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(others))
    assert should_bypass_proxies("https://api.openai.com", listed)
    assert not should_bypass_proxies("https://api.openai.com", env["no_proxy"])


def test_plain_http_comes_to_the_gate_only_once_an_exemption_is_lost():
    env = {"no_proxy": "*", "HTTP_PROXY": "http://proxy.corp", "all_proxy": "socks5://proxy.corp"}
    moved = {"no_proxy": "", "HTTP_PROXY": "gate", "all_proxy": "gate"}
    assert proxy_variables.without_exemptions(env, WATCHED, "gate") == moved
    env["no_proxy"] = ".corp.example"
    assert proxy_variables.without_exemptions(env, WATCHED, "gate") == env


def test_copies_of_the_users_proxy_are_replaced_and_a_tools_own_is_not():
    own = {"Https_Proxy": "b", "HTTPS_PROXY": "a", "npm_config_https_proxy": "a", "YARN_HTTPS_PROXY": "c"}
    replaced = {name for name, value in proxy_variables.for_proxy(own, "gate").items() if value == "gate"}
    assert replaced == {"HTTPS_PROXY", "https_proxy", "Https_Proxy", "npm_config_https_proxy"}


def test_extra_roots_keep_the_users_certificates_and_never_a_key(tmp_path):
    company = Authority(tmp_path).path.read_bytes()
    own = tmp_path / "own.pem"
    own.write_bytes(b"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n" + company)
    env = {"NODE_EXTRA_CA_CERTS": str(own), "DENO_CERT": str(tmp_path / "gone.pem")}
    files = proxy_variables.for_trust(env, b"session\n", tmp_path)
    assert Path(files["NODE_EXTRA_CA_CERTS"]).read_bytes() == b"session\n" + company
    assert Path(files["DENO_CERT"]).read_bytes() == b"session\n"
