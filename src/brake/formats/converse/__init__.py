"""Bedrock's formats: Converse, and the models' own bodies that InvokeModel takes."""

from brake.formats.converse.claude import ClaudeReader, ClaudeRequest
from brake.formats.converse.native import EmbeddingRequest, NativeRequest
from brake.formats.converse.reply import BedrockReader
from brake.formats.converse.request import ConverseRequest
from brake.formats.format import Format

_VOLATILE = frozenset({"metadata", "requestMetadata"})

CONVERSE = Format(ConverseRequest, BedrockReader, "anthropic", _VOLATILE)
CLAUDE = Format(ClaudeRequest, ClaudeReader, "anthropic", _VOLATILE, text_models_only=False)
NATIVE = Format(NativeRequest, BedrockReader, "anthropic", _VOLATILE)
EMBEDDING = Format(EmbeddingRequest, BedrockReader, "anthropic", _VOLATILE, text_models_only=False)
