"""OpenAI Responses, and the ChatGPT backend that Codex uses."""

import itertools
import json

from .chat import PING, error
from .script import Chunk, reject_if
from .sse import event

__all__ = ["PING", "counted", "error", "events", "read", "stream_error", "whole"]


def stream_error(answer):
    failure = {"code": "server_error", "message": "The server had an error"}
    failed = whole(answer) | {"status": "failed", "error": failure, "output": [], "usage": None}
    return event("response.failed", response=failed)


def read(call):
    body = call.body
    given = body.get("input") or []
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    earlier = body.get("previous_response_id")
    reject_if(not items and not earlier, "Missing required parameter: 'input'.")
    call.blocks = [*body.get("tools", []), body.get("instructions"), *items]
    if earlier:
        call.blocks.insert(0, {"previous_response_id": earlier})
    call.cached_blocks = len(call.blocks)
    call.bills_cache_writes = bool(call.spec.writes)
    call.long_cache = (body.get("prompt_cache_options") or {}).get("ttl") == "12h"
    call.tool_results = sum(item.get("type", "").endswith("_call_output") for item in items)
    call.schema = ((body.get("text") or {}).get("format") or {}).get("schema")
    call.stream = bool(body.get("stream"))
    call.premium = body.get("service_tier") in ("priority", "fast")
    call.limit = body.get("max_output_tokens")
    reject_if(call.limit is not None and call.limit < 16, "'max_output_tokens' must be at least 16.")
    if call.provider == "chatgpt":
        reject_if("max_output_tokens" in body, "Unsupported parameter: max_output_tokens")
        reject_if(not call.stream, "Stream must be set to true")
    if call.api == "count":
        for name in ("max_output_tokens", "stream", "store", "include", "temperature", "service_tier"):
            reject_if(name in body, f"Unknown parameter: '{name}'.")


def counted(call):
    return {"object": "response.input_tokens", "input_tokens": call.prompt_tokens}


def output(answer):
    number = answer.call.number
    items = []
    if answer.reply.thinking:
        summary = [{"type": "summary_text", "text": answer.reply.thinking}]
        items.append({"type": "reasoning", "summary": summary, "encrypted_content": "c2VhbGVk" * 32})
    for _ in range(answer.usage.searches):
        items.append({"type": "web_search_call", "action": {"type": "search", "query": "q"}})
    if answer.text:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        items.append({"type": "message", "role": "assistant", "content": [part]})
    for index, tool in enumerate(answer.tools):
        if isinstance(tool.arguments, str):
            item = {"type": "custom_tool_call", "input": tool.arguments}
        else:
            item = {"type": "function_call", "arguments": json.dumps(tool.arguments)}
        items.append(item | {"call_id": f"call_{number}_{index}", "name": tool.name} | tool.extra)
    return [{"id": f"item_{number}_{at}", "status": "completed"} | item for at, item in enumerate(items)]


def usage_of(usage):
    return {
        "input_tokens": usage.prompt,
        "input_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write + usage.cache_write_long,
            "cache_write_tokens_details": {
                "ttl_30m_tokens": usage.cache_write,
                "ttl_12h_tokens": usage.cache_write_long,
            },
        },
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.prompt + usage.output,
    }


def whole(answer):
    return {
        "id": f"resp_{answer.call.number}",
        "object": "response",
        "created_at": 1,
        "model": answer.model,
        "status": "incomplete" if answer.cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.cut else None,
        "error": None,
        "output": output(answer),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "service_tier": "priority" if answer.call.premium else "default",
        "usage": None if answer.reply.omit_usage else usage_of(answer.usage),
        "tool_usage": {"web_search": {"num_requests": answer.usage.searches}},
    } | answer.reply.extra


def events(answer):
    sequence = itertools.count()

    def numbered(kind, **fields):
        return event(f"response.{kind}", sequence_number=next(sequence), **fields)

    response = whole(answer)
    blank = {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "tool_usage": None,
        "incomplete_details": None,
    }
    yield numbered("created", response=response | blank)
    yield numbered("in_progress", response=response | blank)
    for index, item in enumerate(response["output"]):
        empty = {"content": [], "summary": [], "arguments": "", "input": "", "status": "in_progress"}
        opening = {name: empty.get(name, value) for name, value in item.items()}
        where = {"item_id": item["id"], "output_index": index}
        yield numbered("output_item.added", output_index=index, item=opening)
        if item["type"] == "message":
            part = item["content"][0]
            yield numbered("content_part.added", **where, content_index=0, part=part | {"text": ""})
            for piece in answer.pieces():
                yield Chunk(numbered("output_text.delta", **where, content_index=0, delta=piece, logprobs=[]))
            yield numbered("output_text.done", **where, content_index=0, text=part["text"], logprobs=[])
            yield numbered("content_part.done", **where, content_index=0, part=part)
        elif item["type"] == "function_call":
            yield numbered("function_call_arguments.delta", **where, delta=item["arguments"])
            yield numbered("function_call_arguments.done", **where, arguments=item["arguments"])
        yield numbered("output_item.done", output_index=index, item=item)
    yield numbered(response["status"], response=response)
