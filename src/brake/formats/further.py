"""The text formats beside each provider's main one."""

from msgspec import structs

from brake.formats import openai
from brake.formats.format import Format
from brake.formats.gemini.interactions import InteractionRequest
from brake.formats.gemini.interactions_reply import InteractionReader
from brake.formats.openai.compaction import CompactionRequest
from brake.formats.openai.completions import CompletionsReader, CompletionsRequest, OpenAICompletionsRequest

_COMPLETIONS = structs.replace(openai.CHAT, request=CompletionsRequest, reply=CompletionsReader)

FORMATS = {
    "compatible.completions": _COMPLETIONS,
    "openai.completions": structs.replace(_COMPLETIONS, request=OpenAICompletionsRequest),
    "openai.compaction": structs.replace(openai.RESPONSES, request=CompactionRequest),
    "gemini.interactions": Format(
        InteractionRequest, InteractionReader, "gemini", frozenset({"labels", "stream"})
    ),
}
