"""Ollama's own API."""

from brake.formats.format import Format
from brake.formats.ollama.reply import OllamaReader
from brake.formats.ollama.request import ChatRequest, GenerateRequest
from brake.formats.openai.embeddings import EmbeddingsRequest

_VOLATILE = frozenset({"stream", "keep_alive"})

CHAT = Format(ChatRequest, OllamaReader, "ollama", _VOLATILE)
GENERATE = Format(GenerateRequest, OllamaReader, "ollama", _VOLATILE)
EMBED = Format(EmbeddingsRequest, OllamaReader, "ollama", _VOLATILE, text_models_only=False)
