"""OpenAI's image generations, edits and variations."""

import re
from functools import partial

from msgspec import Struct
from msgspec.json import Decoder

from brake.core.charges import OPEN_ENDED_ALLOWANCE, Charge
from brake.core.money import nanos_up
from brake.formats.bound import BASE_OVERHEAD
from brake.formats.common import choices, unmetered
from brake.formats.facts import Count
from brake.formats.fields import Fields, parse
from brake.formats.image_tokens import FIXED_SIZES, INPUT_IMAGE_TOKENS, image_tokens
from brake.formats.media.form import Form, read_form
from brake.formats.media.order import Order, Source, Units
from brake.pricing import MediaRates

_DEFAULT_MODEL = "dall-e-2"
_ANY_SIZE = re.compile(r"gpt-image-2(?:\.5)?(?:-|$)")
_PARTIAL_TOKENS = 100
_TEXT_TOKENS = 2_000
"""What a model that has a rate for text output may write for each image."""
_MOST_INPUT_IMAGES = 16


class _Shares(Struct):
    image_tokens: Count | None = None


class _Usage(Struct):
    input_tokens: Count
    output_tokens: Count
    input_tokens_details: _Shares | None = None
    output_tokens_details: _Shares | None = None


class _Reply(Struct):
    usage: _Usage | None = None


_REPLY = Decoder(_Reply)


def read_request(source: Source) -> Order:
    form = read_form(source.request)
    fields = form.fields
    model = source.model(fields.string("model") or _DEFAULT_MODEL)
    rates, count = source.rates(model), choices(fields, "n")
    if rates.per_image:
        return _by_the_image(model, rates, fields, count)
    if fields.string("output_format") == "svg":
        raise unmetered("an SVG image, which another model writes")
    if fields.string("output_format") == "gif":
        count *= min(max(fields.whole("frame_count") or 9, 1), 16)
    previews = min(max(fields.whole("partial_images") or 0, 0), 3)
    most = Units(
        input=count * (form.text_bytes - _inline_bytes(fields) + BASE_OVERHEAD),
        image_input=count * _input_images(form) * INPUT_IMAGE_TOKENS,
        output=count * _TEXT_TOKENS if rates.image_output not in (0, rates.output) else 0,
        image_output=count
        * (image_tokens(model, fields.string("quality"), fields.string("size")) + previews * _PARTIAL_TOKENS),
    ).charge(rates, estimated=True)
    open_ended = not _is_bounded(model, fields)
    return Order(
        model=model,
        hold=most.cost + (OPEN_ENDED_ALLOWANCE if open_ended and most.cost else 0),
        without_usage=most,
        read=partial(_reported, rates),
        open_ended=open_ended,
        streamed=form.streamed,
    )


def _by_the_image(model: str, rates: MediaRates, fields: Fields, count: int) -> Order:
    kind = f"{fields.string('quality') or 'standard'}/{fields.string('size') or '1024x1024'}"
    each = nanos_up(rates.per_image.get(kind) or max(rates.per_image.values()))
    charge = Charge(count * each, estimated=kind not in rates.per_image)
    return Order(model=model, hold=charge.cost, without_usage=charge)


def _is_bounded(model: str, fields: Fields) -> bool:
    """Whether the tokens of this model and these options are known."""
    return (
        bool(FIXED_SIZES.match(model) or _ANY_SIZE.match(model))
        and fields.string("quality") not in ("xhigh", "max")
        and fields.string("output_format") != "gif"
        and "complexity" not in fields
    )


def _input_images(form: Form) -> int:
    fields = form.fields
    stored = _MOST_INPUT_IMAGES if "previous_request_id" in fields else 0
    by_reference = sum(name.startswith("images[") for name in fields.members)
    return len(form.files) + len(fields.children("images")) + ("mask" in fields) + by_reference + stored


def _inline_bytes(fields: Fields) -> int:
    return sum(len(fields.raw(name) or b"") for name in ("images", "mask"))


def _reported(rates: MediaRates, data: bytes) -> Charge | None:
    reply = parse(_REPLY, data)
    usage = reply.usage if reply else None
    if usage is None or not usage.output_tokens:
        return None
    image_input = _image_share(usage.input_tokens_details, usage.input_tokens, 0)
    image_output = _image_share(usage.output_tokens_details, usage.output_tokens, usage.output_tokens)
    return Units(
        input=usage.input_tokens - image_input,
        image_input=image_input,
        output=usage.output_tokens - image_output,
        image_output=image_output,
    ).charge(rates)


def _image_share(details: _Shares | None, total: int, default: int) -> int:
    return default if details is None or details.image_tokens is None else min(details.image_tokens, total)
