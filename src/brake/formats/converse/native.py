"""Reads the body that InvokeModel passes to a model other than Claude or Nova. Each maker has its own."""

import re

from msgspec import Raw

from brake.core.errors import invalid_request
from brake.formats import bound
from brake.formats.common import choices, unmetered
from brake.formats.facts import RequestFacts, Uses
from brake.formats.fields import Fields
from brake.formats.format import Context, Edits, ParsedRequest

_TITAN_CONFIG = "textGenerationConfig"
_LIMIT_BY_MAKER = {
    "amazon.titan": "maxTokenCount",
    "meta.": "max_gen_len",
    "ai21.j2": "maxTokens",
    "anthropic.": "max_tokens_to_sample",
}
_MEDIA = re.compile(rb'"(?:images?|inputImage|image_url|video|audio|s3Location)"\s*:')
_ESCAPED_LETTER = re.compile(rb"\\u00([3-7][0-9a-fA-F])")


class NativeRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        body.require_utf8()
        usual = next(
            (name for maker, name in _LIMIT_BY_MAKER.items() if maker in context.model), "max_tokens"
        )
        self._is_titan = usual == "maxTokenCount"
        where = self._where = body.child(_TITAN_CONFIG) if self._is_titan else body
        named = [name for name in (usual, "max_completion_tokens") if name in where]
        self._names = named or [usual]
        limit = max((where.whole(name) or 0 for name in named), default=None)
        if limit is not None and limit < 0:
            raise invalid_request("the output limit is negative")
        self.facts = RequestFacts(
            uses=Uses(overhead=bound.TOOLS_OVERHEAD, unseen=_has_media(body)),
            streamed=bool(context.streamed),
            named_limit=limit,
            choices=max(choices(body, name) for name in ("n", "num_generations", "numResults")),
            countable=False,
        )

    def limited(self, limit: int) -> Edits:
        edits: Edits = dict.fromkeys(self._names, limit)
        return {_TITAN_CONFIG: Raw(self._where.edited(edits))} if self._is_titan else edits


class EmbeddingRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        body.require_utf8()
        if _has_media(body):
            raise unmetered(
                "an embedding of images, audio or video, which Bedrock does not bill by the token"
            )
        self.facts = RequestFacts(named_limit=0, separate_inputs=True, countable=False)


def _has_media(body: Fields) -> bool:
    """At any depth, and also where a key has escapes in place of its letters."""
    plain = _ESCAPED_LETTER.sub(lambda escape: bytes([int(escape[1], 16)]), body.text)
    return bool(_MEDIA.search(plain))
