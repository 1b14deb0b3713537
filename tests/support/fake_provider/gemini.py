"""Gemini generateContent, streamGenerateContent and countTokens."""

import json
import re

from .script import Chunk, reject_if
from .sse import data

PING = b"\r\n"
STATUSES = {401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}


def error(status, message):
    return {"error": {"code": status, "message": message, "status": STATUSES.get(status, "INVALID_ARGUMENT")}}


def stream_error(answer):
    return json.dumps(error(500, "Internal error")).encode()


def model_list(names):
    methods = ["generateContent", "countTokens"]
    return {"models": [{"name": f"models/{name}", "supportedGenerationMethods": methods} for name in names]}


def field(message, name):
    """Google's JSON takes each field in camel case or in snake case, but not in both."""
    snake = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
    reject_if(snake != name and snake in message and name in message, f"Field {snake} is set twice.")
    return message.get(name, message.get(snake))


def number(value):
    return int(value) if isinstance(value, str) else value


def read(call):
    body = call.body
    if call.api == "count":
        wrapped = field(body, "generateContentRequest")
        reject_if(wrapped and "model" not in wrapped, "generateContentRequest.model: model is not specified")
        reject_if(not wrapped and set(body) - {"contents", "model"}, "Unknown name in the JSON payload.")
        body = wrapped or body
    reject_if(not body.get("contents"), "contents is not specified")
    config = field(body, "generationConfig") or {}
    parts = [part for content in body["contents"] for part in content.get("parts", [])]
    call.blocks = [field(body, "systemInstruction"), *body.get("tools", []), *parts]
    if cached := field(body, "cachedContent"):
        call.blocks.insert(0, {"cachedContent": cached})
    call.cached_blocks = len(call.blocks)
    call.tool_results = sum(field(part, "functionResponse") is not None for part in parts)
    call.schema = field(config, "responseJsonSchema") or field(config, "responseSchema")
    call.stream = call.path.endswith(":streamGenerateContent")
    call.limit = number(field(config, "maxOutputTokens"))
    call.choices = number(field(config, "candidateCount")) or 1
    call.premium = "priority" in str(field(body, "serviceTier")).lower()
    reject_if(call.limit is not None and call.limit < 1, "maxOutputTokens must be positive.")


def counted(call):
    return {"totalTokens": call.prompt_tokens}


def envelope(answer, parts, usage, **ending):
    candidates = [
        {"content": {"role": "model", "parts": parts}, "index": index, **ending}
        for index in range(answer.call.choices)
    ]
    body = {"candidates": candidates, "modelVersion": answer.model, "responseId": f"r{answer.call.number}"}
    return body | ({} if answer.reply.omit_usage else {"usageMetadata": usage}) | answer.reply.extra


def usage_of(answer, shown, thoughts):
    usage = answer.usage
    counts = {
        "promptTokenCount": usage.prompt,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": shown,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": usage.prompt + shown + thoughts,
    }
    tier = {"serviceTier": "priority" if answer.call.premium else "standard"}
    return {name: count for name, count in counts.items() if count} | tier


def last(answer, text):
    usage = answer.usage
    parts = [{"text": text}] if text or not answer.tools else []
    for tool in answer.tools:
        use = {"name": tool.name, "args": tool.arguments}
        parts.append({"functionCall": use, "thoughtSignature": "c2lnbmVk" * 32})
    ending = {"finishReason": "MAX_TOKENS" if answer.cut else "STOP"}
    if usage.searches:
        ending["groundingMetadata"] = {"webSearchQueries": [f"q{index}" for index in range(usage.searches)]}
    return envelope(
        answer, parts, usage_of(answer, usage.output - usage.reasoning, usage.reasoning), **ending
    )


def whole(answer):
    return last(answer, answer.text)


def events(answer):
    as_events = answer.call.query.get("alt") == "sse"

    def frame(index, body):
        if as_events:
            return data(body, "\r\n\r\n")
        return (b",\r\n" if index else b"[") + json.dumps(body, indent=2).encode()

    pieces = answer.pieces()
    for index, piece in enumerate(pieces):
        shown = (answer.usage.output - answer.usage.reasoning) * (index + 1) // len(pieces)
        yield Chunk(frame(index, envelope(answer, [{"text": piece}], usage_of(answer, shown, 0))))
    yield frame(len(pieces), last(answer, ""))
    if not as_events:
        yield b"]"
