"""An idle connection is used again only while the server will still take it."""

import pytest

from tests.support.origin import Origin


def connections(origin):
    return len({seen.client_port for seen in origin.requests})


@pytest.mark.parametrize(
    ("header", "safe", "unsafe"),
    [
        ("timeout=5", 2, 4.1),
        ("max=100, Timeout=3", 0.5, 2.1),
        ("timeout=12", 9, 11.1),
        ("", 2, 4.1),
        ("timeout=soon", 2, 4.1),
    ],
)
def test_a_connection_is_reused_within_the_servers_limit_and_not_near_it(
    sender, serve, clock, header, safe, unsafe
):
    origin = serve(Origin(lambda exchange: exchange.reply(headers={"Keep-Alive": header} if header else {})))
    for idle, expected in ((0, 1), (safe, 1), (safe, 1), (unsafe, 2)):
        clock.ahead += idle
        assert (sender.send(origin.url).status, connections(origin)) == (200, expected)


def test_a_limit_of_zero_means_no_reuse(sender, serve):
    origin = serve(Origin(lambda exchange: exchange.reply(headers={"Keep-Alive": "timeout=0"})))
    assert ([sender.send(origin.url).status for _ in range(2)], connections(origin)) == ([200, 200], 2)


@pytest.mark.parametrize("tls", [False, True])
def test_a_connection_that_was_closed_unnoticed_is_not_used(sender, serve, trusted, tls):
    origin = serve(Origin(tls=trusted.server_context("127.0.0.1") if tls else None))

    async def calls():
        results = [await sender.call(origin.url), await sender.call(origin.url)]
        origin.close_connections()  # The loop gets no turn in which to notice.
        return [*results, await sender.call(origin.url)]

    assert [result.status for result in sender.run(calls())] == [200] * 3
    assert (len(origin.requests), connections(origin)) == (3, 2)
