"""What the replies of Chat Completions and Responses have in common."""

from msgspec import Struct

from brake.core.errors import STOPS, BrakeError
from brake.formats.facts import LONG_CACHE, Count
from brake.pricing import Usage


class _Writes(Struct):
    ttl_12h_tokens: Count | None = None


class InputDetails(Struct):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_write_tokens_details: _Writes | None = None
    audio_tokens: Count | None = None


def usage_of(prompt: int, output: int, details: InputDetails | None, caching: int) -> Usage:
    """OpenAI's details are parts of the prompt's count, and reasoning is a part of the output's."""
    if details is None:
        return Usage(input=prompt, output=output)
    read = details.cached_tokens or 0
    if read > prompt:  # Then the host leaves cached tokens out of the prompt's count, as Azure does for Grok.
        prompt += read
    writes = details.cache_write_tokens or 0
    if details.cache_write_tokens_details:
        long_writes = details.cache_write_tokens_details.ttl_12h_tokens or 0
    else:
        long_writes = writes if caching == LONG_CACHE else 0
    plain = max(prompt - read - writes, 0)
    audio = min(details.audio_tokens or 0, plain)
    return Usage(plain - audio, output, read, max(writes - long_writes, 0), long_writes, audio)


def stream_error(error: BrakeError, message: str) -> dict[str, object]:
    """`invalid_prompt` is the one code that Codex neither retries nor rewords."""
    code = "invalid_prompt" if error.kind in STOPS or error.kind == "invalid_request" else "server_error"
    return {"type": error.kind, "code": code, "message": message, "param": None}
