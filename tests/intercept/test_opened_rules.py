"""Which hosts are opened, what the session's CA can vouch for, and which routes pass untouched."""

import re
import ssl
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.intercept.authority import Authority
from brake.providers import in_force, registry, untouched
from brake.providers.at_host import ProvidersByHost
from brake.providers.builtin import BUILT_IN
from brake.providers.descriptor import FREE
from brake.providers.metered_hosts import MeteredHosts
from brake.providers.setup import Setup

HOSTS = MeteredHosts(BUILT_IN)


def handshake(authority, host):
    client_context = ssl.create_default_context(cadata=authority.pem.decode())
    client_context.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = client_context.wrap_bio(down, up, server_hostname=host)
    server = authority.server_context(host).wrap_bio(up, down, server_side=True)
    for side in (client, server):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return [name for _, name in client.getpeercert()["subjectAltName"]]


def test_authority_can_vouch_only_for_metered_hosts():
    authority = Authority(HOSTS.names)
    for host in ("api.openai.com", "team.openai.azure.com", "bedrock-runtime.us-east-1.amazonaws.com"):
        assert handshake(authority, host) == [host]
    others = ("github.com", "openai.com", "auth.openai.com", "xapi.openai.com", "s3.amazonaws.com")
    for host in (*others, "accounts.google.com", "storage.googleapis.com", "localhost", "192.0.2.1", "::1"):
        with pytest.raises(ssl.SSLCertVerificationError, match="subtree"):
            handshake(authority, host)
    by_address = Authority(["192.0.2.1"])
    assert handshake(by_address, "192.0.2.1") == ["192.0.2.1"]
    for host in ("192.0.2.2", "github.com", "2001:db8::1"):
        with pytest.raises(ssl.SSLCertVerificationError, match="subtree"):
            handshake(by_address, host)


def passes(line, hosts=HOSTS, headers={}):  # noqa: B006
    method, url = line.split(" ", 1)
    host, _, target = url.partition("/")
    return untouched.passes(hosts.sites(host), method, f"/{target}", headers)


def test_no_paid_route_of_any_provider_passes_untouched():
    checked = 0
    for descriptor in (each for each in BUILT_IN if each.untouched):
        for endpoint in (each for each in descriptor.endpoints if each.format != FREE):
            path = re.sub(r"\{[^{}]*\}|\*", "x", endpoint.path)
            for host in (each for each in descriptor.hosts if HOSTS.covers(each)):
                for root in ("", "/v1", descriptor.versions.root, "/backend-api/codex"):
                    assert not passes(f"{endpoint.method} {host}{root}{path}")
                    checked += 1
    assert checked > 100


@given(
    st.sampled_from(["/v1/oauth", "/api/oauth", "/api/event_logging", "/v1/mcp"]),
    st.lists(st.sampled_from(["/", "%2f", "\\", "%5C", "%252f"]), min_size=2, max_size=2),
    st.sampled_from(
        ["..", "%2e%2e", ".%2E", "%252e%252e", "..;", "..%00", "..%20", "%c0%ae%c0%ae", "%EF%BC%8E."]
    ),
)
def test_no_spelling_leads_from_an_untouched_route_to_a_paid_one(start, slashes, dots):
    assert passes(f"POST api.anthropic.com{start}/token")
    assert not passes(f"POST api.anthropic.com{start}/a{slashes[0]}{dots}{slashes[1]}../../v1/messages")
    assert not passes(f"POST api.anthropic.com{start}{slashes[0]}{dots}{slashes[1]}messages")


def test_override_of_the_method_or_the_path_is_never_untouched():
    page = "GET chatgpt.com/backend-api/conversation"
    assert passes(page)
    assert not any(passes(f"{page}?{query}") for query in ("_method=POST", "a=1&%24httpMethod=POST"))
    assert not any(passes(page, headers={name: "x"}) for name in ("x-http-method-override", "x-original-url"))
    assert not passes("POST api.anthropic.com/v1/messages?/v1/oauth/token")


def test_usual_address_in_the_settings_changes_no_host_and_no_sign_in():
    setups = {
        each.prefix: Setup(each.base_url) for each in BUILT_IN if each.prefix in ("anthropic", "openai")
    }
    hosts = MeteredHosts(BUILT_IN, setups, [each.base_url for each in setups.values()])
    assert hosts.patterns == HOSTS.patterns
    assert passes("POST api.anthropic.com/v1/oauth/token", hosts)


@pytest.mark.parametrize("on_server", [False, True])
def test_only_what_is_beside_a_gateway_passes_untouched(on_server):
    def at(url, *more):
        setups = {} if on_server else {"corp": Setup(url, format="openai")}
        return MeteredHosts(in_force.descriptors(setups), setups, [untouched.gateway_origin(url), *more])

    hosts = at("https://corp.example/s3cret/v1")
    assert "s3cret" not in untouched.gateway_origin("https://me:s3cret@corp.example/s3cret/v1")
    assert passes("POST corp.example/repo.git/git-upload-pack", hosts)
    for path in (
        "s3cret/v1/batches",
        "S3CRET/v2/x",
        "%733cret/x",
        "other/v1/chat/completions",
        "a/../s3cret/x",
    ):
        assert not passes(f"POST corp.example/{path}", hosts)
    with_custom_api = at("https://corp.example/llm", "https://corp.example")
    for whole in (at("https://corp.example"), at("https://corp.example/v1"), with_custom_api):
        assert not passes("POST corp.example/batches", whole)


def test_settings_move_a_provider_but_a_local_ollama_is_not_its_cloud():
    providers = registry.by_prefix({"openai": Setup("http://gw:1/v1"), "ollama": Setup("http://gpu:11434")})
    hosts = ProvidersByHost(providers, providers)
    assert hosts.at("api.openai.com", 443, "POST", "/v1/responses").provider.base_url == "http://gw:1/v1"
    cloud = hosts.at("ollama.com", 443, "POST", "/api/chat").provider
    assert (cloud.base_url, cloud.price_namespace) == ("https://ollama.com", "ollama-cloud")
