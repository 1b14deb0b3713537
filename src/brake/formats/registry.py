"""The formats and framings, under the names that providers' descriptors use."""

from brake.core.errors import BrakeError
from brake.core.quirks import ErrorShape
from brake.formats import anthropic, converse, further, gemini, ollama, openai
from brake.formats.format import Format
from brake.formats.framing.aws_events import AwsEventStream
from brake.formats.framing.base import Framing
from brake.formats.framing.ndjson import JsonLines
from brake.formats.framing.sse import ServerSentEvents
from brake.formats.gemini import vertex
from brake.formats.openai.fim import FIM

FORMATS: dict[str, Format] = {
    "anthropic.messages": anthropic.MESSAGES,
    "bedrock.claude": converse.CLAUDE,
    "bedrock.converse": converse.CONVERSE,
    "bedrock.embedding": converse.EMBEDDING,
    "bedrock.native": converse.NATIVE,
    "gemini.generate": gemini.GENERATE,
    "mistral.fim": FIM,
    "ollama.chat": ollama.CHAT,
    "ollama.embed": ollama.EMBED,
    "ollama.generate": ollama.GENERATE,
    "openai.chat": openai.CHAT,
    "openai.embeddings": openai.EMBEDDINGS,
    "openai.responses": openai.RESPONSES,
    **further.FORMATS,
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
