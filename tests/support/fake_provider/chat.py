"""OpenAI Chat Completions, and the variants of OpenRouter, DeepSeek and Mistral."""

import json

from .script import Chunk, reject_if
from .sse import data

PING = b": keep-alive\n\n"


def error(status, message):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    code = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def stream_error(answer):
    return data(error(500, "The server had an error"))


def model_list(names):
    models = [{"id": name, "object": "model", "created": 1, "owned_by": "fake"} for name in names]
    return {"object": "list", "data": models}


def read(call):
    body = call.body
    reject_if(not body.get("messages"), "Missing required parameter: 'messages'.")
    call.blocks = [*body.get("tools", []), *body["messages"]]
    call.cached_blocks = len(call.blocks)
    call.bills_cache_writes = bool(call.spec.writes) and call.provider in ("openai", "openrouter")
    call.tool_results = sum(message.get("role") == "tool" for message in body["messages"])
    call.schema = ((body.get("response_format") or {}).get("json_schema") or {}).get("schema")
    call.stream = bool(body.get("stream"))
    call.choices = body.get("n") or 1
    call.premium = body.get("service_tier") in ("priority", "fast")
    new, old = body.get("max_completion_tokens"), body.get("max_tokens")
    if call.provider == "deepseek":
        new = None  # it ignores the newer name
    call.limit = old if new is None else new
    reject_if(call.limit is not None and call.limit < 1, "The output limit must be at least 1.")
    if call.provider == "openai":
        reject_if(None not in (new, old), "Set only one of 'max_tokens' and 'max_completion_tokens'.")
        if call.model.startswith("gpt-"):
            reject_if(old is not None, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
            reject_if("n" in body and call.model.startswith("gpt-6"), "Unsupported parameter: 'n'.")
    reject_if(body.get("stream_options") and not call.stream, "'stream_options' needs 'stream'.")


def usage_of(answer):
    usage = answer.usage
    fields = {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.output,
        "total_tokens": usage.prompt + usage.output,
        "prompt_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write + usage.cache_write_long,
        },
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
    if answer.call.provider == "deepseek":
        del fields["prompt_tokens_details"]
        fields["prompt_cache_hit_tokens"] = usage.cache_read
        fields["prompt_cache_miss_tokens"] = usage.prompt - usage.cache_read
    if answer.call.provider == "openrouter":
        fields |= {"cost": answer.cost_picos / 10**12, "is_byok": False}
    return fields


def envelope(answer, kind):
    return {
        "id": f"chatcmpl-{answer.call.number}",
        "object": kind,
        "created": 1,
        "model": answer.model,
        "service_tier": "priority" if answer.call.premium else "default",
    } | answer.reply.extra


def tool_calls(answer):
    return [
        {
            "index": index,
            "id": f"call_{answer.call.number}_{index}",
            "type": "function",
            "function": {"name": tool.name, "arguments": json.dumps(tool.arguments)},
        }
        for index, tool in enumerate(answer.tools)
    ]


def finish_reason(answer):
    return "length" if answer.cut else "tool_calls" if answer.tools else "stop"


def whole(answer):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.tools:
        message["tool_calls"] = tool_calls(answer)
    choices = [
        {"index": index, "message": message, "finish_reason": finish_reason(answer)}
        for index in range(answer.call.choices)
    ]
    usage = {} if answer.reply.omit_usage else {"usage": usage_of(answer)}
    return envelope(answer, "chat.completion") | {"choices": choices} | usage


def events(answer):
    call = answer.call
    asked_for_usage = (call.body.get("stream_options") or {}).get("include_usage")
    head = envelope(answer, "chat.completion.chunk") | ({"usage": None} if asked_for_usage else {})

    def chunk(delta, finish=None, **more):
        choices = [{"index": index, "delta": delta, "finish_reason": finish} for index in range(call.choices)]
        return data(head | {"choices": choices} | more)

    yield chunk({"role": "assistant", "content": ""})
    for piece in answer.pieces():
        yield Chunk(chunk({"content": piece}))
    if answer.tools:
        yield chunk({"tool_calls": tool_calls(answer)})
    if answer.reply.omit_usage:
        yield chunk({}, finish_reason(answer))
    elif call.provider in ("deepseek", "mistral"):
        yield chunk({}, finish_reason(answer), usage=usage_of(answer))
    else:
        yield chunk({}, finish_reason(answer))
        if asked_for_usage or call.provider == "openrouter":
            yield data(head | {"choices": [], "usage": usage_of(answer)})
    yield b"data: [DONE]\n\n"
