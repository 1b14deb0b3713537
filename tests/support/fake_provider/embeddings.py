"""OpenAI embeddings."""

from .chat import error
from .script import reject_if

__all__ = ["error", "read", "whole"]


def inputs(call):
    given = call.body["input"]
    return [given] if isinstance(given, str) or isinstance(given[0], int) else given


def read(call):
    reject_if(not call.body.get("input"), "Missing required parameter: 'input'.")
    for name in ("max_tokens", "max_completion_tokens", "max_output_tokens", "stream_options"):
        reject_if(name in call.body, f"Unknown parameter: '{name}'.")
    call.blocks = inputs(call)
    call.limit = 0
    reject_if(len(call.blocks) > 2048, "'input' may hold at most 2048 items.")


def whole(answer):
    vectors = [
        {"object": "embedding", "index": index, "embedding": [0.5, -0.5]}
        for index in range(len(inputs(answer.call)))
    ]
    body = {"object": "list", "model": answer.model, "data": vectors}
    if not answer.reply.omit_usage:
        body["usage"] = {"prompt_tokens": answer.usage.prompt, "total_tokens": answer.usage.prompt}
    return body
