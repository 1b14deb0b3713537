"""Calls to providers' own hosts from a session, embedded and on a server."""

import gzip
import json
import ssl
from contextlib import suppress

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support import release
from tests.support.client import OK, OWN_KEY, STANDARD, bearer, model_call, standard
from tests.support.fake_bedrock import AWS_ENV, AWS_KEYS
from tests.support.fake_clouds import AZURE_KEY, GOOGLE_TOKEN, PROJECT
from tests.support.fake_provider.script import Gate
from tests.support.harness import PROVIDER_KEYS
from tests.support.opened import LiveSession
from tests.support.waiting import wait_until

ANTHROPIC, OPENAI = "api.anthropic.com", "api.openai.com"
MESSAGES = f"{ANTHROPIC}/v1/messages"
BEDROCK = "bedrock-runtime.eu-west-1.amazonaws.com"
GATEWAY, ACME = "llm.corp.example", "api.acme.example"
OTHER_AWS_KEY = ("AKIAMADEUPOTHER00000", "made-up-other-secret")
HI = [{"role": "user", "content": "Hi"}]


def on_server(brake, installation=None):
    """A new server, and the variables of a user on another account who mints sessions on it."""
    installation = installation or brake
    minter = installation.json("keys", "create", "--name", "minter", "--can-mint-sessions")
    server = installation.start(env=AWS_ENV)
    (home := brake.root / "other").mkdir()
    urls = {"BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    return server, urls | {"BRAKE_KEY": minter["token"], "HOME": str(home)}


def to(session, url, shape="messages", **options):
    call = model_call("", shape, **options)
    return session.request(url, call.body, call.headers)


def signed(session, keys, limit=1000):
    url = f"{BEDROCK}/model/us.anthropic.claude-sonnet-4-6/converse"
    body = {"messages": [{"role": "user", "content": [{"text": keys[0]}]}]}
    body = json.dumps(body | {"inferenceConfig": {"maxTokens": limit}}).encode()
    headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip, deflate"}
    request = AWSRequest("POST", f"https://{url}", headers, body)
    SigV4Auth(Credentials(*keys), "bedrock", "eu-west-1").add_auth(request)
    return session.request(url, body, dict(request.headers))


def check_own_keys_and_addresses(session, internet):
    vertex = f"/v1/projects/{PROJECT}/locations/us-east5/publishers/anthropic/models/claude-sonnet-4-6"
    claude = {"anthropic_version": "vertex-2023-10-16", "max_tokens": 1000, "messages": HI}
    azure = {"model": "gpt-5.5", "messages": HI, "max_completion_tokens": 1000}
    calls = [
        to(session, MESSAGES + "?beta=true"),
        to(session, f"{OPENAI}/v1/responses", "responses", stream=True),
        to(session, "api.groq.com/openai/v1/chat/completions", "chat"),
        to(session, "api.deepseek.com/chat/completions", "deepseek"),
        to(session, "generativelanguage.googleapis.com/v1beta/models/test-model:generateContent", "gemini"),
        to(session, f"{GATEWAY}/llm/chat/completions", "local"),
        session.request(
            f"us-east5-aiplatform.googleapis.com{vertex}:rawPredict", claude, bearer(GOOGLE_TOKEN)
        ),
        session.request("team.openai.azure.com/openai/v1/chat/completions", azure, {"api-key": AZURE_KEY}),
        session.request("api.tavily.com/search", {"query": "lua"}, bearer(OWN_KEY)),
        session.request(f"{ACME}/v1/items/7", None, bearer(OWN_KEY)),
        session.request(f"{OPENAI}/v1/models", None, bearer(OWN_KEY)),
    ]
    for call in calls:
        reply = call.send()
        assert reply.status == 200 and "X-Brake-Request-Id" in reply.headers, (call.url, reply)
        seen = internet.requests(call.url)[-1]
        assert (seen.path, seen.headers["Host"]) == (call.path, call.url)
        assert {name: seen.headers[name] for name in call.headers} == call.headers
        assert "sb_live_" not in str(seen.headers) and "x-brake" not in str(seen.headers).lower()


def check_lending(session, internet):
    assert to(session, MESSAGES, key=session.key).send().outcome == OK
    assert internet.requests(ANTHROPIC)[-1].headers["x-api-key"] == PROVIDER_KEYS["ANTHROPIC_API_KEY"]
    keyless = to(session, MESSAGES).but(headers={"anthropic-version": "2023-06-01"})
    assert keyless.send().status == 401
    assert "x-api-key" not in internet.requests(ANTHROPIC)[-1].headers


def check_signatures(session, internet):
    internet.bedrock.secrets[OTHER_AWS_KEY[0]] = OTHER_AWS_KEY[1]
    for keys in (tuple(AWS_KEYS.values()), OTHER_AWS_KEY):
        reply = signed(session, keys).send()
        assert reply.status == 200, reply
        assert internet.bedrock.calls[-1].key == keys[0]
    # 60,000 tokens are more than the budget. Only a call that Brake can sign again can be given fewer.
    assert signed(session, OTHER_AWS_KEY, 60_000).send().outcome == (402, "budget_exceeded")
    assert signed(session, tuple(AWS_KEYS.values()), 60_000).send().outcome == OK
    assert internet.bedrock.calls[-1].limit < 60_000 and not internet.bedrock.rejections


def check_untouched_routes(session, internet):
    def answer(exchange):
        exchange.reply(201, b"theirs", {"Set-Cookie": "a=b"})

    internet.route(ANTHROPIC, "/api/|/v1/oauth/", answer)
    internet.route("chatgpt.com", "/backend-api/wham/usage", answer)
    login = bearer("sk-ant-oat01-made-up") | {"Cookie": "c=d"}
    for url, body in (
        (f"{ANTHROPIC}/v1/oauth/token?a=%2F", b"grant_type=refresh_token"),
        (f"{ANTHROPIC}/api/oauth/profile", None),
        ("chatgpt.com/backend-api/wham/usage", None),
    ):
        call = session.request(url, body, login | {"x-api-key": session.key})
        reply = call.send()
        assert (reply.status, reply.content, reply.headers["Set-Cookie"]) == (201, b"theirs", "a=b")
        seen = internet.requests(call.url)[-1]
        assert (seen.path, seen.body, seen.headers["x-api-key"]) == (call.path, body or b"", None)
        assert {name: seen.headers[name] for name in login} == login
    reached = len(internet.requests(ANTHROPIC))
    for path in ("/v1/oauth/../messages", "/v1/oauth/%2e%2e/messages", "/v1/oauth/..;/messages"):
        assert to(session, ANTHROPIC + path).send().outcome == (400, "invalid_request")
    assert len(internet.requests(ANTHROPIC)) == reached


def check_framing(session, internet):
    """One connection carries a large chunked body, a refusal, an untouched route and a compressed body."""
    connection = session.connection(ANTHROPIC)

    def status_of(path, body, headers):
        connection.request("POST", path, body, to(session, MESSAGES).headers | headers)
        reply = connection.getresponse()
        reply.read()
        return reply.status

    padded = [json.dumps({"model": "test-model", "messages": HI}).encode(), *[b" " * 65_536] * 32]
    assert status_of("/v1/messages/count_tokens", iter(padded), {"Expect": "100-continue"}) == 200
    assert len(internet.requests(ANTHROPIC)[-1].body) == sum(map(len, padded))
    first = connection.sock
    assert status_of("/v1/messages/batches", b"{}", {}) == 402
    assert status_of("/api/event_logging/batch", iter(padded), {}) == 201
    assert internet.requests(ANTHROPIC)[-1].body == b"".join(padded)
    packed = gzip.compress(to(session, MESSAGES).data)
    assert status_of("/v1/messages", packed, {"Content-Encoding": "gzip"}) == 200
    assert connection.sock is first
    connection.close()


def check_streams(brake, session, provider):
    """Each piece arrives as it is sent, and either side's hanging up reaches the other."""
    provider.script = standard(pause=Gate())
    reply = to(session, MESSAGES, stream=True).open()
    reply.read_until("text_delta")
    reply.hang_up()
    wait_until(lambda: brake.calls()[0]["estimated"], "the call to be charged")
    provider.script.pause.open()
    provider.script = standard(pause=Gate())
    reply = to(session, MESSAGES, stream=True).open()
    reply.read_until("text_delta")
    brake.ok("kill")
    assert "STOP" in reply.text and "message_stop" not in reply.text
    provider.script.pause.open()


@pytest.mark.parametrize("place", ["embedded", "server"])
def test_call_is_metered_and_keeps_its_address_and_its_key(brake, provider, internet, place):
    provider.script = STANDARD
    internet.site(GATEWAY, lambda each: _as_gateway(each, provider))
    internet.site(ACME, lambda each: each.forward(f"{internet.apis.url}/acme"))
    gateway = {"baseUrl": f"https://{GATEWAY}/llm", "format": "openai"}
    brake.configure(
        providers={"corp": gateway, "anthropic": {"baseUrl": f"https://{ANTHROPIC}"}},
        prices=brake.settings["prices"] | {"corp/test-model": brake.settings["prices"]["openai/test-model"]},
    )
    route = {"method": "GET", "path": "/v1/items/*", "pricing": {"model": "perRequest", "usd": 0.002}}
    auth = {"type": "header", "name": "Authorization", "valuePrefix": "Bearer "}
    acme = {"id": "acme", "origin": f"https://{ACME}", "auth": auth, "routes": [route]}
    brake.ok("custom-apis", "add", "-", input=json.dumps(acme))
    env = on_server(brake)[1] if place == "server" else PROVIDER_KEYS | AWS_ENV
    session = LiveSession(brake, "--budget", "0.6", env=env)

    check_own_keys_and_addresses(session, internet)
    check_lending(session, internet)
    check_signatures(session, internet)
    check_untouched_routes(session, internet)
    check_framing(session, internet)
    assert 0 <= internet.bill_micros - brake.spent_micros() < 4  # Each cloud rounds its own bill up.
    beside = session.request(f"{GATEWAY}/team/repo.git/info/refs").send()
    assert (beside.status, beside.content) == (200, b"a repository")
    check_streams(brake, session, provider)
    assert to(session, f"{OPENAI}/v1/chat/completions", "chat").send().json["type"] == "killed"
    assert session.request(f"{ANTHROPIC}/api/oauth/profile").send().status == 201
    assert "Traceback" not in session.end()


def _as_gateway(exchange, provider):
    if not exchange.path.startswith("/llm/"):
        return exchange.reply(200, b"a repository")
    exchange.path = exchange.path.replace("/llm", "/v1")
    return exchange.forward(provider.base_url("local"))


def test_client_that_cannot_be_metered_fails_closed_and_the_summary_says_why(brake, internet):
    session = LiveSession(brake, "--budget", "1")
    with pytest.raises(ssl.SSLCertVerificationError):
        session.connection(ANTHROPIC, ssl.create_default_context(cafile=internet.authority.path)).connect()
    with pytest.raises(ssl.SSLError), session.tunnel("api.mistral.ai") as tunnel:
        session.trust().wrap_socket(tunnel, server_hostname=OPENAI)
    only_http2 = session.trust()
    only_http2.set_alpn_protocols(["h2"])
    with pytest.raises(OSError):
        session.connection("api.groq.com", only_http2).connect()
    with session.trust().wrap_socket(session.tunnel("api.exa.ai"), server_hostname="api.exa.ai") as tls:
        tls.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        assert tls.recv(100) == b""
    with session.tunnel("api.tavily.com") as plain, suppress(ConnectionError):
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert not plain.recv(100).startswith(b"HTTP")
    fronted = to(session, "api.deepseek.com/chat/completions", "deepseek")
    assert fronted.with_headers({"Host": OPENAI}).send().status == 421
    assert fronted.but(path=f"https://{OPENAI}/v1/chat/completions").send().status == 421
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    for url in (f"{OPENAI}/v1/realtime", "chatgpt.com/backend-api/codex/responses"):
        assert session.request(url, None, upgrade).send().status == 426
    assert internet.asked_for == []
    # A client that falls back to plain requests, as Codex does, is no trouble. Nor is one that offers both.
    session.request("chatgpt.com/backend-api/codex/responses", b"{}").send()
    both = session.trust()
    both.set_alpn_protocols(["h2", "http/1.1"])
    with both.wrap_socket(session.tunnel("chatgpt.com"), server_hostname="chatgpt.com") as tls:
        assert tls.selected_alpn_protocol() == "http/1.1"

    said = session.end()
    lines = {line.split(": ")[1]: line for line in said.splitlines() if line.count(": ") > 1}
    for host, cause, way_out in (
        (ANTHROPIC, "rejected the session's certificate", f"--unmetered {ANTHROPIC}"),
        ("api.mistral.ai", "named another", "connect to the host that it calls"),
        ("api.deepseek.com", "named another", "connect to the host that it calls"),
        ("api.groq.com", "HTTP/2", "--unmetered api.groq.com"),
        ("api.exa.ai", "HTTP/2", "--unmetered api.exa.ai"),
        ("api.tavily.com", "did not speak TLS", "https://api.tavily.com"),
        (OPENAI, "WebSocket", f"--unmetered {OPENAI}"),
    ):
        assert cause in lines[host] and way_out in lines[host] and said.count(f"brake: {host}:") == 1, said
    assert "chatgpt.com" not in said and "Traceback" not in said


def test_gateway_in_the_environment_is_metered_and_moves_no_other_call(brake, provider, internet):
    provider.script = STANDARD
    internet.site(GATEWAY, lambda each: _as_gateway(each, provider))
    env = {"OPENAI_BASE_URL": f"https://{GATEWAY}/llm", "OPENAI_API_KEY": "made-up-key-of-the-gateway"}
    session = LiveSession(brake, "--budget", "1", env=env)
    assert to(session, f"{GATEWAY}/llm/chat/completions", "local", key=session.key).send().outcome == OK
    assert internet.requests(GATEWAY)[-1].headers["Authorization"] == "Bearer made-up-key-of-the-gateway"
    assert to(session, f"{OPENAI}/v1/chat/completions", "chat").send().outcome == OK
    assert (len(internet.requests(GATEWAY)), len(internet.requests(OPENAI))) == (1, 1)
    assert brake.spent_micros() == internet.bill_micros
    # The session key stands for OPENAI_API_KEY, which such a client would send to OpenAI without Brake too.
    to(session, f"{OPENAI}/v1/chat/completions", "chat", key=session.key).send()
    carried = [seen.headers["Authorization"] for seen in internet.requests(OPENAI)]
    assert carried == [f"Bearer {OWN_KEY}", f"Bearer {env['OPENAI_API_KEY']}"]


def test_no_private_key_is_in_a_sessions_files(brake, provider, internet):
    session = LiveSession(brake, "--budget", "1")
    assert to(session, MESSAGES).send().outcome == OK
    files = [path for top in (brake.home, brake.root / "tmp") for path in top.rglob("*") if path.is_file()]
    assert session.env["SSL_CERT_FILE"] in map(str, files)
    assert not [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
    assert "PRIVATE KEY" not in str(session.env) + session.end()


def test_server_that_dies_breaks_the_stream_and_refuses_later_calls(brake, provider, internet):
    server, env = on_server(brake)
    session = LiveSession(brake, "--budget", "1", env=env)
    # The way in for relayed calls takes only a live session's key, and only a metered host.
    for host, headers, status in (
        (ANTHROPIC, {}, 401),
        (ANTHROPIC, {"X-Brake-Session-Key": "sb_live_" + "a" * 22}, 401),
        ("example.com", {"X-Brake-Session-Key": session.key}, 404),
    ):
        call = model_call(server.url).but(path=f"/~{host}/v1/messages").with_headers(headers)
        assert call.send().status == status
    provider.script = standard(pause=Gate())
    reply = to(session, MESSAGES, stream=True).open()
    reply.read_until("text_delta")
    server.stop(9)
    assert "message_stop" not in reply.text and reply.broken
    provider.script.pause.open()
    refused = to(session, MESSAGES).send()
    assert refused.outcome == (502, "upstream_unavailable") and "server did not answer" in refused.text
    assert len(provider.calls) == 1
    said = session.end()
    assert f"{ANTHROPIC}: The session's server did not answer" in said and "Traceback" not in said


def test_server_of_the_last_release_refuses_with_a_way_out(brake, provider, internet, tmp_path):
    older = release.installed_beside(brake, release.unpack(tmp_path))
    brake.configure(prices={})
    session = LiveSession(brake, "--budget", "1", env=on_server(brake, older)[1])
    refused = to(session, MESSAGES).send()
    assert refused.status == 400 and "Upgrade the server" in refused.text
    assert internet.asked_for == []
    assert f"{ANTHROPIC}: The session's server is too old" in session.end()
