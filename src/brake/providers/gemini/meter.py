"""Reads a generateContent reply."""

import re

import msgspec
from msgspec import Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.errors import STOPS, BrakeError
from brake.formats.digests import digest
from brake.formats.fields import parse
from brake.formats.framing import sse
from brake.pricing import Usage
from brake.providers.metering import ModelMeter, strings_under
from brake.providers.origin import ModelProvider, remember
from brake.providers.quoting import Count, ModelQuote


class GeminiServer(ModelProvider):
    """Remembers how much output lies behind each continuation token that it has seen issued."""

    def __init__(self) -> None:
        super().__init__()
        self._outputs: dict[int, int] = {}

    def continues(self, token: str, output: int) -> None:
        remember(self._outputs, _token_digest(token), output)

    def output_before(self, token: str) -> int | None:
        return self._outputs.get(_token_digest(token))


class _Share(Struct, rename="camel"):
    modality: str = ""
    token_count: Count = 0


class _Usage(Struct, rename="camel"):
    prompt_token_count: Count = 0
    cached_content_token_count: Count = 0
    tool_use_prompt_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count = 0
    prompt_tokens_details: list[_Share] = []
    cache_tokens_details: list[_Share] = []
    service_tier: str = ""


class _Grounding(Struct, rename="camel"):
    web_search_queries: list[str] = []
    image_search_queries: list[str] = []
    grounding_chunks: list[dict[str, msgspec.Raw]] = []


class _Candidate(Struct, rename="camel"):
    finish_reason: str | None = None
    continuation_token: str | None = None
    grounding_metadata: _Grounding | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Reply(Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    usage_metadata: _Usage | None = None
    prompt_feedback: _Feedback | None = None
    model_version: str | None = None


_REPLY = Decoder(_Reply)
_REPLIES: Decoder[list[_Reply] | _Reply] = Decoder(list[_Reply] | _Reply)
_ENDING = re.compile(rb'"(?:finishReason|blockReason|groundingMetadata|continuationToken)"')
_ANY_EVENT = re.compile(rb"\{")


class GenerateMeter(ModelMeter[ModelQuote[GeminiServer]]):
    """Every event restates the usage. So only the first is parsed, and those at the end."""

    notable = _ANY_EVENT
    generated = strings_under("text")
    _ended = 0
    _token = ""

    def __init__(self, quote: ModelQuote[GeminiServer], limit: int) -> None:
        super().__init__(quote, limit)
        self._queries: set[str] = set()
        self._last_events = b""
        self._continued = quote.body.string("continuationToken")

    def feed(self, chunk: bytes) -> bytes:
        events = super().feed(chunk)
        self._last_events = events or self._last_events
        return events

    def flush(self) -> bytes:
        rest = super().flush()
        self.finished |= self._ended >= self.quote.choices  # Whole, even if it never gave its usage.
        return rest

    def on_reply(self, body: bytes) -> None:
        replies = parse(_REPLIES, body) or []
        for reply in replies if isinstance(replies, list) else [replies]:
            self._on_chunk(reply)
            self.final |= bool(self.usage and reply.usage_metadata)

    def on_event(self, data: bytes) -> bool:
        if reply := parse(_REPLY, data):
            self._on_chunk(reply)
        self.notable = _ANY_EVENT if self._ended else _ENDING
        return True

    def _on_chunk(self, reply: _Reply) -> None:
        self.model = reply.model_version or self.model
        if reply.prompt_feedback and reply.prompt_feedback.block_reason:
            self._ended = self.quote.choices
        for candidate in reply.candidates or ():
            self._ended += bool(candidate.finish_reason)
            self.hit_limit |= candidate.finish_reason == "MAX_TOKENS"
            self._token = candidate.continuation_token or self._token
            if grounding := candidate.grounding_metadata:
                self.tools_ran = True
                self._queries.update(grounding.web_search_queries, grounding.image_search_queries)
                self.unpriced_tools |= any("maps" in chunk for chunk in grounding.grounding_chunks)
        if reply.usage_metadata:
            self.report_tier(reply.usage_metadata.service_tier.lower().removeprefix("service_tier_"))
            self.report(_counts(reply.usage_metadata), final=self._ended >= self.quote.choices)
            self.finished = self.final
        if self.usage:
            searches = len(self._queries - {""})
            # Before Gemini 3, the fee is for a grounded prompt and not for each query.
            self.usage.web_searches = min(searches, 1) if self.quote.model < "gemini-3" else searches
            if self._token:
                self._remember_hop(self.usage)

    def _remember_hop(self, usage: Usage) -> None:
        quote = self.quote
        earlier = quote.provider.output_before(self._continued) if self._continued else 0
        if earlier is not None:
            quote.provider.continues(self._token, earlier + usage.output)

    def estimate(self, elapsed_ms: int) -> Charge | None:
        if not self._ended:
            for _, data in sse.split(self._last_events):
                self.on_event(data)
        return super().estimate(elapsed_ms)

    def ceiling(self) -> int | None:
        """An early event's prompt count can still grow, so only a reported cache hit shrinks the hold."""
        return super().ceiling() if self.usage and self.usage.cache_read else None

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        """Google's clients raise on a chunk that is a bare error object, and retry after an error event."""
        code, status = (402, "FAILED_PRECONDITION") if error.kind in STOPS else (error.status, "UNAVAILABLE")
        return msgspec.json.encode({"error": {"code": code, "message": message, "status": status}}) + b"\n"


class ArrayMeter(GenerateMeter):
    """Without `alt=sse` a stream is one JSON array, which is passed on as it comes and read at its end."""

    def __init__(self, quote: ModelQuote[GeminiServer], limit: int) -> None:
        super().__init__(quote, limit)
        self._array = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        if len(self._array) <= sse.MAX_EVENT_BYTES:
            self._array += chunk
        self.streamed_bytes += len(chunk)
        return chunk

    def flush(self) -> bytes:
        self.read(200, {}, bytes(self._array))
        self._array.clear()
        self.finished = self.final
        return b""

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        """The cut may fall inside an element, where nothing can be added."""
        return b""


def _counts(usage: _Usage) -> Usage:
    """The prompt's count includes the cached tokens, and the candidates' count leaves out the thoughts."""
    cached = min(usage.cached_content_token_count, usage.prompt_token_count)
    cached_audio = min(_audio(usage.cache_tokens_details), cached)
    fresh = usage.prompt_token_count - cached
    audio = min(max(_audio(usage.prompt_tokens_details) - cached_audio, 0), fresh)
    return Usage(
        input=fresh - audio + usage.tool_use_prompt_token_count,
        output=usage.candidates_token_count + usage.thoughts_token_count,
        cache_read=cached - cached_audio,
        audio=audio,
        audio_cache_read=cached_audio,
    )


def _audio(shares: list[_Share]) -> int:
    return sum(share.token_count for share in shares if share.modality == "AUDIO")


def _token_digest(token: str) -> int:
    """The SDK decodes a token, and sends it back in the URL-safe alphabet."""
    return digest([token.replace("+", "-").replace("/", "_").rstrip("=")])
