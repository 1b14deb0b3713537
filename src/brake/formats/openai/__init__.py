"""OpenAI's Chat Completions, Responses and embeddings, which many other hosts speak too."""

from brake.core.errors import BrakeError
from brake.formats.format import Format
from brake.formats.openai.chat import ChatRequest
from brake.formats.openai.chat_reply import ChatReader
from brake.formats.openai.embeddings import EmbeddingsReader, EmbeddingsRequest
from brake.formats.openai.responses import ResponsesRequest
from brake.formats.openai.responses_reply import ResponsesReader

_VOLATILE = frozenset({"client_metadata", "metadata", "stream", "stream_options"})

CHAT = Format(ChatRequest, ChatReader, "openai", _VOLATILE)
RESPONSES = Format(ResponsesRequest, ResponsesReader, "openai", _VOLATILE)
EMBEDDINGS = Format(EmbeddingsRequest, EmbeddingsReader, "openai", _VOLATILE, text_models_only=False)


def error_object(error: BrakeError, status: int, text: str, code: str) -> dict[str, object]:
    return {"type": error.kind, "code": code or error.kind, "param": None, "message": text}
