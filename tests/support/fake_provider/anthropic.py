"""Anthropic Messages."""

import json

from .script import Chunk, reject_if
from .sse import event

PING = event("ping")
ERROR_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


def error(status, message):
    kind = ERROR_TYPES.get(status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def stream_error(answer):
    return event("error", error=error(529, "Overloaded")["error"])


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def read(call):
    body = call.body
    reject_if("anthropic-version" not in call.headers, "anthropic-version: header is required")
    reject_if(not body.get("messages"), "messages: at least one message is required")
    call.blocks = [*body.get("tools", []), *as_blocks(body.get("system"))]
    for message in body["messages"]:
        call.blocks += as_blocks(message.get("content"))
    marks = {
        at: block["cache_control"] for at, block in enumerate(call.blocks, 1) if block.get("cache_control")
    }
    if body.get("cache_control"):
        marks[len(call.blocks)] = body["cache_control"]
    call.cached_blocks = max(marks, default=0)
    call.bills_cache_writes = True
    call.long_cache = any(mark.get("ttl") == "1h" for mark in marks.values())
    call.tool_results = sum(block.get("type") == "tool_result" for block in call.blocks)
    call.schema = ((body.get("output_config") or {}).get("format") or {}).get("schema")
    call.stream = bool(body.get("stream"))
    call.limit = body.get("max_tokens")
    call.premium = body.get("speed") == "fast"
    call.us_only = body.get("inference_geo") == "us"
    if call.api == "count":
        for name in ("max_tokens", "stream", "temperature", "top_p", "top_k", "metadata", "stop_sequences"):
            reject_if(name in body, f"{name}: Extra inputs are not permitted")
    else:
        check_limit(call)
    check_settings(call)


def check_limit(call):
    reject_if(call.limit is None, "max_tokens: Field required")
    reject_if(call.limit < int(call.stream), "max_tokens: must be at least 1")
    thinking = call.body.get("thinking") or {}
    if thinking.get("type") == "enabled":
        budget = thinking.get("budget_tokens", 0)
        reject_if(budget < 1024, "thinking.budget_tokens: must be at least 1024")
        reject_if(budget >= call.limit, "max_tokens must be greater than thinking.budget_tokens")


def check_settings(call):
    body = call.body
    thinking = (body.get("thinking") or {}).get("type")
    reject_if(thinking and thinking not in call.spec.thinking, f"{call.model} lacks {thinking} thinking")
    reject_if(call.premium and not call.spec.premium, f"{call.model} lacks fast mode")
    reject_if("fallbacks" in body and "haiku" in call.model, f"{call.model} lacks fallbacks")
    used = {
        "effort": "effort" in (body.get("output_config") or {}),
        "forced_tools": (body.get("tool_choice") or {}).get("type") in ("any", "tool"),
        "sampling": body.get("temperature", 1) != 1 or "top_p" in body or "top_k" in body,
        "prefill": body["messages"][-1].get("role") == "assistant",
    }
    for setting in call.spec.lacks:
        reject_if(used[setting], f"{call.model} lacks {setting}")


def counted(call):
    return {"input_tokens": call.prompt_tokens}


def model_list(names):
    models = [
        {"type": "model", "id": name, "display_name": name, "created_at": "2026-01-01T00:00:00Z"}
        for name in names
    ]
    return {"data": models, "has_more": False, "first_id": names[0], "last_id": names[-1]}


def totals(usage):
    return {
        "input_tokens": usage.input,
        "cache_creation_input_tokens": usage.cache_write + usage.cache_write_long,
        "cache_read_input_tokens": usage.cache_read,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
        "server_tool_use": {"web_search_requests": usage.searches, "web_fetch_requests": 0},
    }


def content(answer):
    number = answer.call.number
    blocks = []
    if answer.reply.thinking:
        blocks.append({"type": "thinking", "thinking": answer.reply.thinking, "signature": "c2lnbmVk" * 32})
    for index in range(answer.usage.searches):
        use = f"srvtoolu_{number}_{index}"
        hit = {
            "type": "web_search_result",
            "title": "Page",
            "url": "https://example.com",
            "encrypted_content": "",
        }
        blocks.append({"type": "server_tool_use", "id": use, "name": "web_search", "input": {"query": "q"}})
        blocks.append({"type": "web_search_tool_result", "tool_use_id": use, "content": [hit]})
    if answer.text:
        blocks.append({"type": "text", "text": answer.text})
    for index, tool in enumerate(answer.tools):
        use = f"toolu_{number}_{index}"
        blocks.append(
            {"type": "tool_use", "id": use, "name": tool.name, "input": tool.arguments, **tool.extra}
        )
    return blocks


def whole(answer):
    message = {
        "id": f"msg_{answer.call.number}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content(answer),
        "stop_reason": "max_tokens" if answer.cut else "tool_use" if answer.tools else "end_turn",
        "stop_sequence": None,
    }
    if not answer.reply.omit_usage:
        message["usage"] = totals(answer.usage) | {
            "cache_creation": {
                "ephemeral_5m_input_tokens": answer.usage.cache_write,
                "ephemeral_1h_input_tokens": answer.usage.cache_write_long,
            },
            "service_tier": "standard",
            "speed": "fast" if answer.call.premium else "standard",
            "inference_geo": "us" if answer.call.us_only else "global",
        }
    return message | answer.reply.extra


def events(answer):
    message = whole(answer)
    opening = message | {"content": [], "stop_reason": None}
    closing = {}
    if "usage" in message:
        early = {"output_tokens": 1, "output_tokens_details": None, "server_tool_use": None}
        opening["usage"] = message["usage"] | early
        closing["usage"] = totals(answer.usage)
    yield event("message_start", message=opening)
    yield PING
    for index, block in enumerate(message["content"]):
        yield from block_events(answer, index, block)
    yield event(
        "message_delta", delta={"stop_reason": message["stop_reason"], "stop_sequence": None}, **closing
    )
    yield event("message_stop")


def block_events(answer, index, block):
    def delta(kind, **fields):
        return event("content_block_delta", index=index, delta={"type": kind, **fields})

    blank = {"text": "", "thinking": "", "signature": "", "input": {}}
    opening = {name: blank.get(name, value) for name, value in block.items()}
    yield event("content_block_start", index=index, content_block=opening)
    if "text" in block:
        for piece in answer.pieces():
            yield Chunk(delta("text_delta", text=piece))
    elif "thinking" in block:
        yield delta("thinking_delta", thinking=block["thinking"])
        yield delta("signature_delta", signature=block["signature"])
    elif "input" in block:
        yield delta("input_json_delta", partial_json=json.dumps(block["input"]))
    yield event("content_block_stop", index=index)
