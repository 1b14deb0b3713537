"""What Chat Completions, Responses and embeddings have in common."""

import re
from collections.abc import Iterable

from msgspec import Raw, Struct

from brake.core.errors import STOPS, BrakeError
from brake.formats.digests import digest, steady, text_of
from brake.formats.fields import ABSENT, present
from brake.pricing import Model, Usage
from brake.providers.origin import ModelProvider
from brake.providers.quoting import LONG_CACHE, SHORT_CACHE, Count, Mark, ModelQuote

MIN_OUTPUT = 16

_COMMON_EFFORTS = ("", "low", "medium", "high")
_UNSEEN_PARTS = frozenset({"file", "input_file", "input_video", "video_url", "audio_url"})


class OpenAIServer(ModelProvider):
    # OpenAI's own SDK adds no version, so gateways have theirs anywhere in the path.
    versioned = re.compile(r"//[^/]+.*/v\d\w*(?:/|$)")
    error_style = "openai"
    is_openai = False
    always_reports_usage = False
    chat_limits: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    """The fields that limit a chat reply here. The first is written when a request has none."""

    def is_regional(self) -> bool:
        return False


class Part(Struct, gc=False):
    """A piece of a message or of a tool's result."""

    type: str = ""
    text: Raw = ABSENT
    image_url: Raw = ABSENT
    file_id: Raw = ABSENT
    cache_control: Mark | None = None
    prompt_cache_breakpoint: Mark | None = None


Content = list[Part] | Part | str | None


class OpenAIQuote(ModelQuote[OpenAIServer]):
    volatile = frozenset({"client_metadata", "metadata", "stream", "stream_options"})
    least = MIN_OUTPUT

    def read_common(self) -> None:
        body = self.body
        self.require_text_output()
        self.normalizes = not self.provider.is_openai
        self.streamed = bool(body.flag("stream"))
        self.regional = self.provider.is_regional()
        tier = body.string("service_tier")
        # A server with one price has no tiers to tell apart, whatever the request calls them.
        self.read_tier(tier if len(self.price.tiers) > 1 else "default")
        self.caching = SHORT_CACHE  # Models that bill for cache writes make them unasked.
        self.read_ttl(body.child("prompt_cache_options").string("ttl"))
        self.read_ttl(body.child("cache_control").string("ttl"))

    def read_ttl(self, ttl: str | None) -> None:
        if ttl not in (None, "", "5m", "30m"):
            self.caching = LONG_CACHE

    def read_parts(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if len(part.image_url) or part.type in ("input_image", "computer_screenshot"):
                self.images += 1
                self.image_bytes += len(part.image_url)
            elif part.type in _UNSEEN_PARTS or (len(part.file_id) and present(part.file_id)):
                self.unseen = self.audio = True
            elif part.type == "input_audio":
                self.audio = True
            if part.cache_control is not None:
                self.read_ttl(part.cache_control.ttl)
            if part.prompt_cache_breakpoint is not None:
                self.read_ttl(part.prompt_cache_breakpoint.ttl)

    def for_model(self, model: str) -> dict[str, object]:
        """The edits that move the request to a model which may not offer its tier."""
        return {"model": model, "service_tier": "default"} if self.tier else {"model": model}

    def suits(self, target: Model, plain_fields: frozenset[str], effort: str) -> bool:
        """Whether `target` is sure to take this request, once its output limit fits."""
        if self.audio or effort not in _COMMON_EFFORTS or not target.writes_text:
            return False
        if self.named_limit is not None and not target.traits.max_output:
            return False
        return self.same_family(target) or (not self.images and self.body.members.keys() <= plain_fields)


def texts(content: Content) -> list[str]:
    if content is None or isinstance(content, str):
        return [content or ""]
    parts = content if isinstance(content, list) else [content]
    return [text_of(p.text) if len(p.text) else str(digest([p.image_url, p.file_id])) for p in parts]


def result_text(content: Content) -> str:
    return steady("\n".join(texts(content)))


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
    read = min(details.cached_tokens or 0, prompt)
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
    code = "invalid_prompt" if error.kind in STOPS else "server_error"
    return {"type": error.kind, "code": code, "message": message, "param": None}
