"""A request that is read with the help of earlier ones gives just what it gives when read alone."""

import json
import random
import tracemalloc

import pytest
from msgspec import structs

from brake.core.errors import BrakeError
from brake.formats import bound, stretches
from brake.formats.anthropic.blocks import MESSAGES
from brake.formats.base import Request
from brake.formats.fields import Fields
from tests.providers import calls

PIECES = ["word ", "\n", '"', "\\", "},{", "],", "é", "→", "½", "ﷺ", "㌀", "😀", "\\ufdfa", "x" * 60]
LAYOUTS = [{"separators": (",", ":")}, {}, {"indent": 1}]
HISTORY = {"messages": "messages", "chat": "messages", "responses": "input", "gemini": "contents"}
DAMAGE = [(b'"user"', b"7"), (b"word", b"wo\xffd"), (b"word", "ﷺ!".encode()), (b"word", b"\\ud83d")]


def text(chance):
    return "".join(chance.choices(PIECES, k=chance.randint(0, 25)))


def turn(shape, chance):
    """A tool's call and its result, and now and then an image that is marked for the long cache."""
    words, name, is_rare = text(chance), chance.choice("ab"), chance.random() < 0.1
    mark = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    if shape == "messages":
        image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}, **mark}
        result = {"type": "tool_result", "tool_use_id": "1", "content": [image] if is_rare else words}
        use = {"type": "tool_use", "id": "1", "name": name, "input": {}}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    if shape == "gemini":
        result = {"functionResponse": {"name": name, "response": {"output": words}}}
        image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
        use = {"functionCall": {"name": name, "args": {}}}
        return [{"role": "model", "parts": [use]}, {"role": "user", "parts": [image if is_rare else result]}]
    content = [{"type": "input_image", "image_url": "data:,AAAA", **mark}] if is_rare else words
    if shape == "chat":
        use = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": name}}]}
        return [use, {"role": "tool", "tool_call_id": "1", "content": content}]
    result = {"type": "function_call_output", "call_id": "1", "output": content}
    return [{"type": "function_call", "call_id": "1", "name": name}, result]


def requests(shape, chance):
    """Agents that open alike, and then add to, rewind, edit and swap their conversations."""
    opening, notes = [calls.USER, *turn(shape, chance), *turn(shape, chance)], text(chance) * 3
    agents = [(list(opening), layout | {"ensure_ascii": chance.random() < 0.5}) for layout in LAYOUTS * 2]
    for _ in range(100):
        history, layout = chance.choice(agents)
        match chance.randrange(12):
            case 0:
                del history[chance.randint(1, len(history)) :]
            case 1:
                history[chance.randrange(len(history))] = turn(shape, chance)[1]
            case 2:
                history[:] = chance.choice(agents)[0]
        history += turn(shape, chance)
        fields = calls.ROUTES[shape][2] | {HISTORY[shape]: history, "notes": notes}
        body = json.dumps(fields, **layout).encode()
        yield body.replace(*chance.choice(DAMAGE), 1) if chance.random() < 0.15 else body


def reading(shape, body, via):
    try:
        quote = calls.send(*calls.ROUTES[shape][:2], body, via=via)
    except BrakeError as refusal:
        return refusal.message
    steps = [(step.call, step.result) for step in quote.tool_steps()]
    return quote.facts, quote.prompt_tokens, quote.demand, quote.conversation(), quote.fingerprint(), steps


@pytest.mark.parametrize("digest", [stretches.xxh3_64_intdigest, lambda text: 0], ids=["xxh3", "colliding"])
@pytest.mark.parametrize("shape", calls.SHAPES)
def test_what_is_remembered_changes_no_quote_and_no_refusal(shape, digest, monkeypatch):
    bodies, via = list(requests(shape, random.Random(shape))), calls.providers()
    monkeypatch.setattr(stretches, "SHORTEST", 10**9)
    alone = [reading(shape, body, via) for body in bodies]
    assert {type(each) for each in alone} == {str, tuple}

    monkeypatch.setattr(stretches, "SHORTEST", 200)
    monkeypatch.setattr(stretches, "RECENT", stretches.Memory(300_000))
    monkeypatch.setattr(stretches, "xxh3_64_intdigest", digest)
    for body, expected in zip(bodies, alone, strict=True):
        assert reading(shape, body, via) == expected
        if not isinstance(expected, str):
            fields = Fields.of_body(body)
            assert fields.growth() == bound.normalization_growth(fields.text)


def messages(contents):
    history = [{"role": "user", "content": content} for content in contents]
    return json.dumps(history, ensure_ascii=False, separators=(",", ":")).encode()


def test_only_the_end_of_a_longer_conversation_is_decoded():
    memory, contents = stretches.Memory(10**7), [f"{number} " * 5_000 for number in range(12)]
    for turns in range(1, 11):
        before = memory.split(memoryview(messages(contents[:turns])), MESSAGES)
    after = memory.split(memoryview(messages(contents)), MESSAGES)
    assert [stretch in before for stretch in after] == [True] * 9 + [False] * 3
    assert [item.content for stretch in after for item in stretch.items] == contents


@pytest.mark.parametrize(
    "content", ["x" * 9_000 + "😀", [{}] * 3_000, [{"id": 0, "name": 0, "text": 0}] * 400]
)
def test_what_is_remembered_stays_within_its_bytes(content):
    memory, array = stretches.Memory(1_500_000), messages([content, "last"])
    tracemalloc.start()
    try:
        for number in range(50 if isinstance(content, str) else 15):
            memory.split(memoryview(array.replace(b"user", b"%d" % number)), MESSAGES)
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 300_000 < kept < 1_500_000


def test_an_edited_request_is_read_afresh():
    request = Request("POST", "/", [], {}, b'{"model":"dear"}', calls.NOW)
    assert request.fields is request.fields
    assert structs.replace(request, body=b'{"model":"cheap"}').fields.string("model") == "cheap"
