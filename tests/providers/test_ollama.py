"""Local models cost nothing and need no price, and Brake can still stop them."""

import json
import threading

from hypothesis import given
from hypothesis import strategies as st

from tests.providers.calls import USER, relay, send, settle
from tests.support.client import OK, Request, bearer, post
from tests.support.origin import Origin

MODEL = "qwen3-coder:30b"
LAST = {"message": {"content": ""}, "done": True, "prompt_eval_count": 10, "eval_count": 20}


def line(data):
    return json.dumps(data, ensure_ascii=False).encode() + b"\n"


FIRST = line({"message": {"content": 'é "done": true\n'}, "done": False})


def chat(messages=(USER,), **fields):
    return send("ollama", "/api/chat", {"model": MODEL, "messages": list(messages), **fields})


@given(st.lists(st.integers(0, 200)))
def test_a_stream_is_passed_on_in_whole_lines_however_it_is_cut(cuts):
    stream, cuts = FIRST * 2 + line(LAST), sorted(cuts)
    meter, _ = relay(chat(), [])
    passed = [meter.feed(stream[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert b"".join(passed) == stream
    assert all(each.endswith(b"\n") for each in passed if each)
    charge = meter.charge()
    assert (charge.cost, charge.input_tokens, charge.output_tokens) == (0, 10, 20)


def test_a_call_streams_unless_it_says_not():
    assert (chat().streamed, chat(stream=False).streamed) == (True, False)


def test_tool_calls_are_paired_with_their_results_by_place():
    calls = [{"function": {"name": name, "arguments": {"path": "a"}}} for name in ("read", "list")]
    results = [{"role": "tool", "content": text} for text in ("text", "names")]
    steps = chat([USER, {"role": "assistant", "tool_calls": calls}, *results]).tool_steps()
    assert [(step.call[0], step.result) for step in steps] == [("list", "names"), ("read", "text")]


def test_every_route_is_free_until_a_loop_or_a_kill_stops_it(brake, provider):
    ended = threading.Event()

    def ollama(exchange):
        if exchange.path.startswith("/v1"):
            return exchange.forward(
                provider.base_url("anthropic" if "messages" in exchange.path else "local")
            )
        if b"slowly" not in exchange.body:
            return exchange.reply(body=line(LAST))
        exchange.reply(body=FIRST, headers={"Content-Length": 10_000, "Content-Type": "application/x-ndjson"})
        ended.wait(60)

    with Origin(ollama) as origin:
        brake.configure(providers={"ollama": {"baseUrl": origin.url}}, prices={})
        url = brake.start().url
        headers = {
            "Content-Type": "application/json",
            "anthropic-version": "2023-06-01",
            "x-api-key": "ollama",
        }
        turn = {"messages": [USER], "max_tokens": 50}
        for path, body in {
            "/api/chat": turn,
            "/api/generate": {"prompt": "hi", "stream": False},
            "/api/embed": {"input": "hi"},
            "/v1/chat/completions": turn,
            "/v1/messages": turn,
            "/v1/responses": {"input": "hi"},
        }.items():
            assert post(url, f"/ollama{path}", {"model": "test-model"} | body, headers).outcome == OK, path
        assert [(each["provider"], each["costMicros"]) for each in brake.calls()] == [("ollama", 0)] * 6

        slow = Request(url, "/ollama/api/generate", {"model": MODEL, "prompt": "slowly"}).open()
        slow.read_until("done")
        brake.ok("kill")
        assert "brake: STOP" in json.loads(slow.text.splitlines()[-1])["error"]
        ended.set()
        key = bearer(brake.json("keys", "create", "--name", "local")["token"])
        again = Request(url, "/ollama/api/chat", {"model": MODEL, "messages": [USER]}, key)
        refusal = again.send()
        assert refusal.outcome == (403, "killed")
        assert "brake: STOP" in refusal.json["error"]

        brake.ok("resume")
        assert (429, "loop_detected") in (again.send().outcome for _ in range(100))


def test_a_cloud_stream_that_fails_is_free_only_until_its_output_begins():
    quoted = chat(model="gpt-oss:120b-cloud")
    failure = line({"error": "the runner has stopped"})

    early, _ = relay(quoted, [failure])
    early.flush()
    assert (early.rejected, early.finished, early.charge().cost) == (True, True, 0)

    late, passed = relay(quoted, [FIRST, failure])
    late.flush()
    assert (passed, late.rejected, late.finished, late.charge()) == (FIRST + failure, False, False, None)
    assert late.estimate(1_000).cost > 0


def test_an_unstreamed_error_is_free_under_any_status():
    quoted = chat(model="gpt-oss:120b-cloud", stream=False)
    assert [settle(quoted, {"error": "no such model"}, status).cost for status in (200, 404)] == [0, 0]
