"""The formats and framings, under the names that providers' descriptors use."""

from msgspec import structs

from brake.core.errors import BrakeError
from brake.core.quirks import ErrorShape
from brake.formats import anthropic, converse, gemini, ollama, openai
from brake.formats.format import Format
from brake.formats.framing.aws_events import AwsEventStream
from brake.formats.framing.base import Framing
from brake.formats.framing.ndjson import JsonLines
from brake.formats.framing.sse import ServerSentEvents
from brake.formats.gemini import vertex
from brake.formats.gemini.interactions import InteractionRequest
from brake.formats.gemini.interactions_reply import InteractionReader
from brake.formats.openai.compaction import CompactionRequest
from brake.formats.openai.completions import CompletionsReader, CompletionsRequest, OpenAICompletionsRequest
from brake.formats.openai.fim import FIM

_COMPLETIONS = structs.replace(openai.CHAT, request=CompletionsRequest, reply=CompletionsReader)

FORMATS: dict[str, Format] = {
    "anthropic.messages": anthropic.MESSAGES,
    "bedrock.claude": converse.CLAUDE,
    "bedrock.converse": converse.CONVERSE,
    "bedrock.embedding": converse.EMBEDDING,
    "bedrock.native": converse.NATIVE,
    "compatible.completions": _COMPLETIONS,
    "gemini.generate": gemini.GENERATE,
    "gemini.interactions": Format(
        InteractionRequest, InteractionReader, "gemini", frozenset({"labels", "stream"})
    ),
    "mistral.fim": FIM,
    "ollama.chat": ollama.CHAT,
    "ollama.embed": ollama.EMBED,
    "ollama.generate": ollama.GENERATE,
    "openai.chat": openai.CHAT,
    "openai.compaction": structs.replace(openai.RESPONSES, request=CompactionRequest),
    "openai.completions": structs.replace(_COMPLETIONS, request=OpenAICompletionsRequest),
    "openai.embeddings": openai.EMBEDDINGS,
    "openai.responses": openai.RESPONSES,
    "vertex.generate": vertex.GENERATE,
    "vertex.predict": vertex.PREDICT,
}
FRAMINGS: dict[str, type[Framing]] = {"aws": AwsEventStream, "ndjson": JsonLines, "sse": ServerSentEvents}

_ERROR_OBJECTS = {
    "anthropic": anthropic.error_object,
    "gemini": gemini.error_object,
    "openai": openai.error_object,
}


def error_object(shape: ErrorShape, error: BrakeError, status: int, text: str, code: str = "") -> object:
    """The `error` of a refusal on a model API. `code` replaces the error's kind in a shape with codes."""
    if shape == "ollama":
        return text
    return _ERROR_OBJECTS[shape](error, status, text, code)
