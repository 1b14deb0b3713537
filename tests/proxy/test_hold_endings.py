"""However a call ends, its hold ends once, and the ledger is never below the bill."""

import socket

import psutil
import pytest

from tests.support.accounts import Account
from tests.support.client import MAIN_SHAPES, OK, STANDARD_MICROS, finish, in_parallel, standard
from tests.support.fake_provider import Gate, Reply, Usage
from tests.support.waiting import wait_until

# Ten chunks of 100 tokens, each as long as 100 tokens are, and each ending in its own number.
TEN_CHUNKS = "".join(f"<{number}>".rjust(400, "x") for number in range(10))


def in_ten_chunks(**changes):
    return standard(text=TEN_CHUNKS, chunks=10, **changes)


def test_a_providers_error_passes_through_and_costs_nothing(account, provider):
    for status in (400, 401, 404, 429, 500, 529):
        provider.script = Reply("No luck", status=status, headers={"retry-after": "7"})
        for stream in (False, True):
            response = account.call(stream=stream)
            assert (response.status, response.json["error"]["message"]) == (status, "No luck")
            assert response.headers["retry-after"] == "7"
    assert (len(provider.calls), account.spent()) == (12, 0)


def test_a_call_that_could_not_be_sent_costs_nothing(brake):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        brake.configure(providers={"anthropic": {"baseUrl": f"http://127.0.0.1:{deaf.getsockname()[1]}"}})
        account = Account.create(brake, brake.start())
        assert account.call().outcome == (502, "upstream_unavailable")
    assert account.spent() == 0


def test_an_unstreamed_call_whose_client_left_is_charged_exactly(account, provider):
    gate = Gate()
    provider.script = standard(gate=gate)
    connection = account.request().begin()
    wait_until(lambda: provider.calls)
    connection.close()
    assert account.held() >= STANDARD_MICROS
    gate.open()
    assert [(row["costMicros"], row["estimated"]) for row in account.rows()] == [(STANDARD_MICROS, False)]


def test_a_client_that_leaves_a_stream_with_known_input_closes_the_upstream(account, provider):
    provider.script = in_ten_chunks(pause=Gate(), pause_after=4)
    response = account.request(stream=True).open()
    response.read_until("<3>")
    hold = account.held()
    response.hang_up()
    wait_until(lambda: provider.active_streams == 0, "the upstream to close")
    (row,) = account.rows()
    assert provider.bill_micros == 6030 <= row["costMicros"] <= hold
    assert row["estimated"]


def test_leaving_a_stream_early_is_not_charged_the_whole_hold(account, provider):
    provider.script = in_ten_chunks(pause=Gate(), pause_after=1)
    response = account.request(stream=True, limit=64_000).open()
    response.read_until("<0>")
    hold = account.held()
    response.hang_up()
    assert provider.bill_micros <= account.spent() < hold / 2


@pytest.mark.parametrize("shape", ["chat", "responses"])
def test_a_client_that_leaves_a_stream_with_unknown_input_is_charged_exactly(account, provider, shape):
    gate = Gate()
    provider.script = in_ten_chunks(pause=gate, pause_after=4)
    response = account.request(shape, stream=True).open()
    response.read_until("<3>")
    response.hang_up()
    assert account.held() > 0
    gate.open()
    assert [(row["costMicros"], row["estimated"]) for row in account.rows()] == [(STANDARD_MICROS, False)]


@pytest.mark.parametrize("failure", ["break_after", "error_after"])
@pytest.mark.parametrize("shape", MAIN_SHAPES)
def test_a_stream_that_fails_is_charged_an_estimate_that_errs_high(account, provider, shape, failure):
    provider.script = in_ten_chunks(**{failure: 4})
    response = account.call(shape, stream=True, limit=64_000)
    assert "<3>" in response.text
    assert response.broken or "error" in response.text, "a failed stream must not look complete"
    (row,) = account.rows()
    assert provider.bill_micros == 6030 <= row["costMicros"] < 480_000
    assert row["estimated"]


def test_a_call_whose_reply_never_came_is_charged_as_an_estimate(account, provider):
    provider.script = standard(break_after=0)
    assert account.call().outcome == (502, "upstream_unavailable")
    (row,) = account.rows()
    assert row["costMicros"] >= provider.bill_micros == STANDARD_MICROS
    assert row["estimated"]
    assert len(provider.calls) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_success_with_no_usage_is_estimated_from_what_was_seen(account, provider, stream):
    provider.script = Reply(text="word " * 1000, omit_usage=True)
    for shape in MAIN_SHAPES:
        assert account.call(shape, stream=stream, limit=64_000).outcome == OK
    rows = account.rows()
    assert [(row["estimated"], row["ending"]) for row in rows] == [(True, "complete")] * len(MAIN_SHAPES)
    # The text is at least 1,000 tokens at $15 a million, and the hold is $0.96.
    assert [row for row in rows if not 15_000 < row["costMicros"] < 60_000] == []


def test_a_waiting_call_whose_client_left_is_never_sent(capped, provider):
    account = capped("0.02")
    gate = Gate()
    provider.script = Reply(gate=gate)
    running = account.request().begin()
    wait_until(lambda: provider.calls)
    account.request(prompt="abandoned").begin().close()
    last = account.request().begin()
    assert account.held() > 0
    gate.open()
    assert [finish(connection).outcome for connection in (running, last)] == [OK, OK]
    assert [b"abandoned" in call.raw for call in provider.calls] == [False, False]


def test_aborted_streams_leave_no_connections_and_no_memory_behind(brake, provider):
    server = brake.start()
    account = Account.create(brake, server, "1000")
    process = psutil.Process(server.process.pid)
    assert account.call().outcome == OK
    idle_sockets = len(process.net_connections("tcp"))  # The ledger's own files grow with its threads.
    provider.script = Reply("<first><last>", usage=Usage(input=10, output=10), pause=Gate())

    def abort_fifty(_):
        for _ in range(50):
            response = account.request(stream=True).open()
            response.read_until("<first")
            response.hang_up()

    def abort_a_thousand():
        in_parallel(abort_fifty, range(20))
        wait_until(lambda: provider.active_streams == 0, "the upstream streams to close")
        wait_until(lambda: len(process.net_connections("tcp")) <= idle_sockets + 1, "the sockets to close")
        assert account.spent() >= provider.bill_micros
        return process.memory_info().rss

    first_round = abort_a_thousand()
    assert abort_a_thousand() - first_round < 8 * 2**20
    provider.script = Reply()
    assert account.call().outcome == OK
