"""HTTPS_PROXY and its kin, as people write them."""

import pytest

from brake.core.download import download
from brake.core.errors import BrakeError
from brake.core.http_client import fetch
from brake.core.outer_proxy import check_proxies, proxy_for
from tests.support.accounts import Account
from tests.support.client import OK, STANDARD, STANDARD_MICROS
from tests.support.company_proxy import USER, CompanyProxy
from tests.support.origin import Exchange, Origin

HOST = "api.acme.test"
PASSWORD = "made-up p@ss/w:rd#é?"


@pytest.fixture
def origin(serve, trusted):
    return serve(Origin(tls=trusted.server_context(HOST)))


def test_a_server_behind_a_companys_proxy_and_ca_meters_calls_and_charges_no_dropped_connect(
    brake, provider, serve, authority
):
    host = "api.anthropic.com"
    anthropic = serve(Origin(tls=authority.server_context(host)))
    anthropic.script = lambda exchange: exchange.forward(provider.base_url("anthropic"))
    proxy = serve(CompanyProxy({host: anthropic}, PASSWORD))
    brake.configure(providers=brake.settings["providers"] | {"anthropic": {"baseUrl": f"https://{host}"}})
    server = brake.start(env={"HTTPS_PROXY": proxy.url, "NODE_EXTRA_CA_CERTS": str(authority.path)})
    account = Account.create(brake, server)
    provider.script, proxy.script = STANDARD, Exchange.reset
    failed = account.call(stream=True)
    assert (failed.outcome, account.spent()) == ((502, "upstream_unavailable"), 0)
    proxy.script = proxy.serve
    assert [account.call(stream=stream).outcome for stream in (False, True)] == [OK, OK]
    assert account.spent() == 2 * STANDARD_MICROS
    assert "made-up%20p" not in failed.text + server.output()


@pytest.mark.parametrize(
    ("variable", "form"),
    [
        ("HTTPS_PROXY", "{url}"),
        ("https_proxy", " {url}/ "),
        ("HTTPS_PROXY", "{user}:{password}@{address}"),
        ("ALL_PROXY", "HTTP://{user}:{password}@{address}"),
    ],
)
def test_calls_commands_and_downloads_go_through_the_proxy(
    sender, serve, origin, monkeypatch, variable, form
):
    proxy = serve(CompanyProxy({HOST: origin}, PASSWORD))
    monkeypatch.setenv(
        variable, form.format(url=proxy.url, user=USER, password=PASSWORD, address=proxy.address)
    )
    assert sender.send(f"https://{HOST}").status == 200
    assert fetch(f"https://{HOST}", "GET", "/healthz", {}).status == 200
    assert download(f"https://{HOST}/prices.json", 100) == b"{}"
    seen = [(seen.headers["Host"], seen.headers["Proxy-Authorization"]) for seen in origin.requests]
    assert seen == [(HOST, None)] * 3
    assert proxy_for(f"https://{HOST}").url == proxy.url


def test_plain_http_goes_through_http_proxy(sender, serve, monkeypatch):
    origin = serve(Origin())
    monkeypatch.setenv("http_proxy", serve(CompanyProxy({HOST: origin}, PASSWORD)).url)
    assert [sender.send(f"http://{HOST}").status for _ in range(2)] == [200, 200]
    assert fetch(f"http://{HOST}/prefix", "GET", "/healthz", {}).status == 200
    assert download(f"http://{HOST}/prices.json", 100) == b"{}"
    assert [seen.path for seen in origin.requests[2:]] == ["/prefix/healthz", "/prices.json"]


def test_a_proxy_that_itself_speaks_tls_carries_calls(sender, serve, origin, trusted, monkeypatch):
    proxy = serve(CompanyProxy({HOST: origin}, PASSWORD, trusted.server_context("127.0.0.1")))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    assert [sender.send(f"https://{HOST}").status for _ in range(2)] == [200, 200]
    with pytest.raises(BrakeError, match="HTTPS_PROXY names an https:// proxy"):
        fetch(f"https://{HOST}", "GET", "/", {})


def test_a_wrong_password_is_named_and_not_shown(sender, serve, origin, monkeypatch):
    proxy = serve(CompanyProxy({HOST: origin}, PASSWORD))
    monkeypatch.setenv("HTTPS_PROXY", f"http://{USER}:wrong-secret@{proxy.address}")
    with pytest.raises(BrakeError) as command:
        fetch(f"https://{HOST}", "GET", "/", {})
    with pytest.raises(BrakeError) as update:
        download(f"https://{HOST}/prices.json", 100)
    for text in (sender.send(f"https://{HOST}").text, command.value.advice, update.value.message):
        assert "HTTPS_PROXY refused the user and password" in text
        assert "wrong-secret" not in text + repr(proxy_for(f"https://{HOST}"))


def test_a_command_that_does_not_trust_a_server_says_what_to_set(serve, authority):
    origin = serve(Origin(tls=authority.server_context("127.0.0.1")))
    with pytest.raises(BrakeError) as command:
        fetch(origin.url, "GET", "/", {})
    with pytest.raises(BrakeError) as update:
        download(origin.url, 100)
    assert ["Set SSL_CERT_FILE" in text for text in (command.value.advice, update.value.message)] == [
        True
    ] * 2


@pytest.mark.parametrize(
    "value",
    ["socks5://me:secret@proxy:1080", "socks5h://proxy", "ftp://secret", "proxy:3128:me:secret", "http://"],
)
@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "all_proxy"])
def test_a_proxy_that_cannot_be_used_is_refused_only_where_it_is_needed(sender, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("NO_PROXY", "inside.test")
    check_proxies(["http://127.0.0.1:1", "https://localhost", "http://[::1]", "https://llm.inside.test"])
    with pytest.raises(BrakeError, match=f"^{variable} ") as refusal:
        check_proxies([f"https://{HOST}"])
    result = sender.send(f"https://{HOST}")
    assert (result.sent, refusal.value.message in result.text, "secret" in result.text) == (
        False,
        True,
        False,
    )


def test_the_most_specific_variable_wins():
    environ = {"ALL_PROXY": "socks5://all", "HTTPS_PROXY": "upper:1", "HTTP_PROXY": "plain"}
    assert proxy_for(f"https://{HOST}", environ).address == "upper:1"
    assert proxy_for(f"https://{HOST}", environ | {"https_proxy": "[::2]:2"}).address == "[::2]:2"
    assert proxy_for(f"http://{HOST}", environ).address == "plain:80"
    assert proxy_for(f"https://{HOST}", {"HTTP_PROXY": "plain"}) is None


@pytest.mark.parametrize(
    ("no_proxy", "host", "exempt"),
    [
        ("*", HOST, True),
        ("localhost, ACME.test", HOST, True),
        ("a.test .acme.test", HOST, True),
        ("*.acme.test", HOST, True),
        (f"{HOST}:443", f"{HOST}.", True),
        (f"{HOST}:8443", HOST, False),
        ("me.test,,.", HOST, False),
        ("10.0.0.0/8", "10.1.2.3:8443", True),
        ("10.0.0.0/8,2.3", "11.1.2.3", False),
        ("10.1.2.3:443", "10.1.2.3", True),
        ("fd00::/8", "[fd00::1]", True),
        ("[fd00::1]:443", "[fd00::1]", True),
        ("", HOST, False),
    ],
)
def test_no_proxy_in_its_usual_forms(no_proxy, host, exempt):
    assert (proxy_for(f"https://{host}", {"HTTPS_PROXY": "proxy", "NO_PROXY": no_proxy}) is None) is exempt
