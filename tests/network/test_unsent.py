"""An attempt counts as sent only once a byte of the request may have left."""

import select
import socket

import pytest

from brake.proxy.upstream import connections
from tests.support.company_proxy import CompanyProxy
from tests.support.origin import Exchange, Origin

HOST = "api.acme.test"


def stay_silent(exchange):
    pass


def assert_unsent(result, *words):
    assert (result.sent, result.error) == (False, "upstream_unavailable")
    assert [word for word in words if word not in result.text] == [], result.text


@pytest.fixture
def deaf():
    """A port that takes connections and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def test_a_refused_connection(sender):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        assert_unsent(sender.send(f"http://{place}"), f"(connection refused). Start its server, at {place}.")


def test_a_name_that_does_not_resolve(sender, monkeypatch):
    async def unknown(*ignored, **options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(sender.upstream._pool._connector._resolver, "resolve", unknown)
    assert_unsent(sender.send(f"https://{HOST}"), "unknown host name", "HTTPS_PROXY")


def test_a_handshake_that_never_ends(sender, deaf, monkeypatch):
    monkeypatch.setattr(connections, "CONNECT_SECONDS", 0.05)
    assert_unsent(sender.send(f"https://127.0.0.1:{deaf.getsockname()[1]}"), "no answer in time")


def test_a_key_that_cannot_go_in_a_header(sender, serve):
    origin = serve(Origin())
    assert_unsent(sender.send(origin.url, key="two\nlines"), "character")
    assert origin.requests == []


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (Exchange.reset, "reset"),
        (lambda exchange: exchange.connection.shutdown(socket.SHUT_RDWR), "closed"),
        (lambda exchange: exchange.reply(403), "status 403"),
        (lambda exchange: exchange.reply(407), "asks for a password"),
        (lambda exchange: exchange.wfile.write(b"SSH-2.0-made-up\r\n\r\n"), "not HTTP"),
        (lambda exchange: (exchange.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n"), exchange.reset()), "failed"),
    ],
)
def test_a_proxy_that_drops_or_refuses_the_connect(sender, serve, monkeypatch, script, cause):
    proxy = serve(Origin(script))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    for _ in range(2):
        assert_unsent(sender.send(f"https://{HOST}"), "HTTPS_PROXY", cause)
    assert [seen.method for seen in proxy.requests] == ["CONNECT"] * 2


def test_a_proxy_that_wants_a_password_for_plain_http(sender, serve, monkeypatch):
    monkeypatch.setenv("http_proxy", serve(CompanyProxy({}, password="made-up")).address)
    assert_unsent(sender.send(f"http://{HOST}"), "http_proxy asks for a password")


def test_a_cancellation_during_the_handshake(sender, deaf):
    url = f"https://127.0.0.1:{deaf.getsockname()[1]}"
    assert sender.cancel_when(lambda: select.select([deaf], [], [], 0)[0], url) is False


def test_a_cancellation_while_the_proxy_is_connecting(sender, serve, monkeypatch):
    proxy = serve(Origin(stay_silent))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    assert sender.cancel_when(lambda: proxy.requests, f"https://{HOST}") is False


def test_a_cancellation_after_the_request_arrived_is_sent(sender, serve, trusted):
    origin = serve(Origin(stay_silent, trusted.server_context("127.0.0.1")))
    assert sender.cancel_when(lambda: origin.requests, origin.url) is True


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_request_that_arrived_and_was_dropped_is_sent_once(sender, serve, method):
    origin = serve(Origin())
    assert sender.send(origin.url).status == 200
    origin.script = Exchange.reset
    result = sender.send(origin.url, method=method, size=0)
    assert (result.sent, result.error, len(origin.requests)) == (True, "upstream_unavailable", 2)
