"""Where Vertex AI departs from the Gemini API: its token counter's body, and its embeddings."""

import re
from typing import Annotated

import msgspec
from msgspec import Struct, structs
from msgspec.json import Decoder

from brake.formats.common import unmetered
from brake.formats.facts import ReplyFacts, RequestFacts
from brake.formats.fields import Fields, parse, present
from brake.formats.format import Context, Format, ParsedRequest, ReplyReader
from brake.formats.gemini import GENERATE as _GEMINI_API
from brake.formats.gemini.request import GenerateRequest
from brake.pricing import Usage

_COUNTED_FIELDS = frozenset(
    {"contents", "tools", "systemInstruction", "generationConfig", "system_instruction", "generation_config"}
)
_TEXT_FIELDS = frozenset({"content", "title", "task_type", "taskType"})


class _GenerateRequest(GenerateRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        super().__init__(body, context)
        if "cachedContent" in body:  # The counter takes no cache, so it would leave those tokens out.
            self.facts = structs.replace(self.facts, countable=False)

    def count_body(self) -> bytes:
        members = self._body.members
        return msgspec.json.encode({name: members[name] for name in members if name in _COUNTED_FIELDS})


class _PredictRequest(ParsedRequest):
    """Every kind of model takes `:predict`. Only text embeddings report what they cost."""

    def __init__(self, body: Fields, context: Context) -> None:
        body.require_utf8()
        fields = (field for instance in body.children("instances") for field in instance.members.items())
        if "embedding" not in context.model or any(n not in _TEXT_FIELDS and present(v) for n, v in fields):
            raise unmetered("a prediction other than a text's embedding")
        self.facts = RequestFacts(named_limit=0, separate_inputs=True)


class _Statistics(Struct):
    token_count: Annotated[float, msgspec.Meta(ge=0, le=10**10)]
    """A prediction is free-form JSON to Google, so this may be written as 4.0."""


class _Embeddings(Struct):
    statistics: _Statistics


class _Prediction(Struct):
    embeddings: _Embeddings


class _Predictions(Struct):
    predictions: list[_Prediction]


_PREDICTIONS = Decoder(_Predictions)


class _PredictReader(ReplyReader):
    notable = generated = re.compile(rb"(?!)")  # It has no events.

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        reply = parse(_PREDICTIONS, body) or _Predictions([])
        tokens = sum(int(each.embeddings.statistics.token_count) for each in reply.predictions)
        return facts.with_usage(Usage(input=tokens), final=True)


GENERATE = structs.replace(_GEMINI_API, request=_GenerateRequest)
PREDICT = Format(_PredictRequest, _PredictReader, "gemini", frozenset({"labels"}), text_models_only=False)
