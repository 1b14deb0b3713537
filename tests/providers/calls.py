"""Requests and replies in each API's shape, at the test prices."""

import json
from datetime import UTC, datetime
from decimal import Decimal

from multidict import CIMultiDict

from brake.core.charges import AccountDefaults
from brake.formats.base import Request
from brake.pricing import PriceBook
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup

NOW = int(datetime(2026, 12, 25, 12, tzinfo=UTC).timestamp() * 1000)
RATES = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75, "cacheWrite1h": 6}
PROVIDERS = ("anthropic", "openai", "gemini", "openrouter", "deepseek", "local")
PRICES = PriceBook(
    {f"{provider}/test": RATES | {"context": 1_000_000, "maxOutput": 64_000} for provider in PROVIDERS}
    | {"local/bare": {"input": 1, "output": 2}}
)
UNKNOWN = AccountDefaults()
SHAPES = ("messages", "chat", "responses", "gemini")
USER = {"role": "user", "content": "hi"}
ROUTES = {
    "messages": ("anthropic", "/v1/messages", {"model": "test", "max_tokens": 1000, "messages": [USER]}),
    "chat": ("openai", "/v1/chat/completions", {"model": "test", "max_tokens": 1000, "messages": [USER]}),
    "responses": ("openai", "/v1/responses", {"model": "test", "max_output_tokens": 1000, "input": "hi"}),
    "gemini": (
        "gemini",
        "/v1beta/models/test:generateContent",
        {
            "contents": [{"role": "user", "parts": [{"text": "hi"}]}],
            "generationConfig": {"maxOutputTokens": 1000},
        },
    ),
}


def nanos(usd):
    return int(Decimal(usd) * 10**9)


def providers(**base_urls):
    return by_prefix(
        {name: Setup(url) for name, url in base_urls.items()}
        | {"local": Setup(base_urls.get("local", "http://127.0.0.1:11434"), "openai")}
    )


def send(
    prefix,
    path,
    body=b"",
    *,
    method="POST",
    query=(),
    headers=(),
    thread=(),
    defaults=UNKNOWN,
    via=None,
    prices=PRICES,
):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = Request(
        method, path, list(query), CIMultiDict(headers), data, NOW, thread=thread, defaults=defaults
    )
    return (via or providers())[prefix].quote(request, prices)


def quote(shape, fields=None, *, to=None, stream=False, **options):
    """A small call with an output limit of 1,000. A field set to None is left out."""
    prefix, path, body = ROUTES[shape]
    body = {key: value for key, value in (body | (fields or {})).items() if value is not None}
    if shape == "gemini":
        path = path.replace("/test:", f"/{body.pop('model', 'test')}:")
        if stream:
            path = path.replace(":generate", ":streamGenerate")
            options.setdefault("query", [("alt", "sse")])
    elif stream:
        body["stream"] = True
    return send(to or prefix, path, body, **options)


def sent(quoted, limit=None):
    return json.loads(quoted.outbound(quoted.demand.asked if limit is None else limit).body)


def settle(quoted, reply, status=200):
    meter = quoted.meter(quoted.demand.asked)
    meter.read(status, {}, json.dumps(reply).encode())
    return meter.charge()


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def reply(shape, prompt=10, output=1000):
    return {
        "messages": {"stop_reason": "end_turn", "usage": {"input_tokens": prompt, "output_tokens": output}},
        "chat": {
            "choices": [{"finish_reason": "stop"}],
            "usage": {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output},
        },
        "responses": {"output": [], "usage": {"input_tokens": prompt, "output_tokens": output}},
        "gemini": {
            "candidates": [{"finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": prompt, "candidatesTokenCount": output},
        },
    }[shape]


def events(shape, texts=("Hello", " wörld")):
    """A stream that reports 10 tokens in and 1,000 out."""
    whole = reply(shape)
    if shape == "messages":
        data = [
            {"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *({"type": "content_block_delta", "index": 0, "delta": {"text": text}} for text in texts),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1000}},
            {"type": "message_stop"},
        ]
    elif shape == "chat":
        deltas = [{"delta": {"content": text}, "finish_reason": None} for text in texts]
        data = [{"choices": [each], "usage": None} for each in [*deltas, *whole["choices"]]]
        return [*map(event, data), event({"choices": [], "usage": whole["usage"]}), b"data: [DONE]\n\n"]
    elif shape == "responses":
        data = [
            {"type": "response.created", "response": {"id": "resp_1", "usage": None}},
            {"type": "response.output_item.added", "item": {"type": "message"}},
            *({"type": "response.output_text.delta", "delta": text} for text in texts),
            {"type": "response.completed", "response": whole},
        ]
    else:
        so_far = {"promptTokenCount": 10, "candidatesTokenCount": 1}
        data = [
            {"candidates": [{"content": {"parts": [{"text": t}]}}], "usageMetadata": so_far} for t in texts
        ]
        data.append(whole)
    return [event(each) for each in data]


def relay(quoted, chunks, limit=None):
    """The meter after these chunks, and what it passed on."""
    meter = quoted.meter(quoted.demand.asked if limit is None else limit)
    return meter, b"".join(meter.feed(chunk) for chunk in chunks)
