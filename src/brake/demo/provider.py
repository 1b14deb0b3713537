"""A pretend Anthropic API, whose model is wordy and always wants one more tool call."""

import asyncio

from aiohttp import web

BYTES_PER_TOKEN = 4
THINKING_SECONDS = 0.3
WORDY_REPLY = 2_400


async def handle(request: web.BaseRequest) -> web.Response:
    if request.method != "POST":
        return web.Response(status=404)
    prompt_tokens = len(await request.read()) // BYTES_PER_TOKEN
    if request.path.endswith("/count_tokens"):
        return web.json_response({"input_tokens": prompt_tokens})
    asked = await request.json()
    turn = len(asked["messages"]) // 2 + 1
    await asyncio.sleep(THINKING_SECONDS)
    output_tokens = min(WORDY_REPLY, asked["max_tokens"])
    tool_call = {"type": "tool_use", "id": f"toolu_{turn}", "name": "run_tests", "input": {"attempt": turn}}
    return web.json_response(
        {
            "type": "message",
            "role": "assistant",
            "model": asked["model"],
            "content": [tool_call],
            "stop_reason": "tool_use" if output_tokens == WORDY_REPLY else "max_tokens",
            "usage": {"input_tokens": prompt_tokens, "output_tokens": output_tokens},
        }
    )
