"""An agent that keeps trying to fix a test, and would never stop by itself."""

from collections.abc import AsyncIterator
from typing import Any, NamedTuple

import aiohttp

MODEL = "claude-opus-5-6"
_FAILURE = "FAILED test_checkout: expected 200, got a time-out\n" * 150


class Turn(NamedTuple):
    cost_micros: int
    refusal: str = ""


async def run(proxy_url: str, key: str) -> AsyncIterator[Turn]:
    """Yields each turn, and ends with the one that was refused."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Make the tests pass. Don't give up."}]
    body = {"model": MODEL, "max_tokens": 128_000, "messages": messages}
    async with aiohttp.ClientSession(headers={"x-api-key": key}) as http:
        while True:
            async with http.post(f"{proxy_url}/anthropic/v1/messages", json=body) as response:
                reply = await response.json()
            if not response.ok:
                yield Turn(0, reply["message"])
                return
            yield Turn(int(response.headers["X-Brake-Cost-Micros"]))
            result = {"type": "tool_result", "tool_use_id": reply["content"][0]["id"], "content": _FAILURE}
            messages += [
                {"role": "assistant", "content": reply["content"]},
                {"role": "user", "content": [result]},
            ]
