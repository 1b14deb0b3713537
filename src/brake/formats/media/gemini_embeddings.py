"""Gemini's embeddings, whose input may be text, images, audio or video, each at its own rate."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.money import ceil_div
from brake.formats.bound import BASE_OVERHEAD, normalization_growth
from brake.formats.facts import Count
from brake.formats.fields import Fields, is_array, parse
from brake.formats.media.order import Order, Source, Units
from brake.pricing import MediaRates

_WINDOW = 8_192
"""The most tokens in one input."""
_BYTES_PER_TOKEN = 3
_KINDS = {"image": "image_input", "document": "image_input", "audio": "audio_input", "video": "video_input"}
# With `enum-encoding=int`, as Google's generated clients ask, a modality is its number.
_NUMBERED = {2: "image", 3: "video", 4: "audio", 5: "document"}


class _Share(Struct, rename="camel"):
    modality: str | int = ""
    token_count: Count = 0


class _Usage(Struct, rename="camel"):
    prompt_token_count: Count = 0
    prompt_token_details: list[_Share] = []
    prompt_tokens_details: list[_Share] = []
    """Vertex's spelling."""


class _Reply(Struct, rename="camel"):
    usage_metadata: _Usage


_REPLY = Decoder(_Reply)


def read_request(source: Source) -> Order:
    body = Fields.of_body(source.request.body, proto=True)
    body.require_utf8()
    model = source.model("")
    rates = source.rates(model)
    most: Counter[str] = Counter()
    likely: Counter[str] = Counter()
    for each in _listed(body, "requests") or [body]:
        parts = _listed(each.child("content"), "parts")
        if kinds := set(_media_kinds(parts)):
            dearest = max(kinds, key=lambda kind: getattr(rates, kind))
            most[dearest] += _WINDOW
            likely[dearest] += _WINDOW
        else:
            most["input"] += len(each.text) + normalization_growth(each.text) + BASE_OVERHEAD
            size = sum(len(part.string("text").encode()) for part in parts) + len(each.string("title"))
            likely["input"] += min(ceil_div(size, _BYTES_PER_TOKEN), _WINDOW)
    return Order(
        model=model,
        hold=Units(**most).charge(rates).cost,
        without_usage=Units(**likely).charge(rates, estimated=True),  # The older models report none.
        read=partial(_reported, rates),
    )


def _listed(where: Fields, name: str) -> list[Fields]:
    """Google takes a lone value wherever a list belongs."""
    value = where.raw(name)
    if value is None:
        return []
    return where.children(name) if is_array(value) else [where.child(name)]


def _media_kinds(parts: list[Fields]) -> Iterator[str]:
    for part in parts:
        for name in ("inlineData", "fileData"):
            if name in part:
                kind = part.child(name).string("mimeType").lower().replace("application/pdf", "document")
                known = _KINDS.get(kind.partition("/")[0])
                yield from [known] if known else _KINDS.values()


def _reported(rates: MediaRates, data: bytes) -> Charge | None:
    reply = parse(_REPLY, data)
    if reply is None or not reply.usage_metadata.prompt_token_count:
        return None
    usage = reply.usage_metadata
    media: Counter[str] = Counter()
    for share in usage.prompt_token_details or usage.prompt_tokens_details:
        name = _NUMBERED.get(share.modality, "") if isinstance(share.modality, int) else share.modality
        if kind := _KINDS.get(name.lower()):
            media[kind] += share.token_count
    return Units(input=max(usage.prompt_token_count - media.total(), 0), **media).charge(rates)
