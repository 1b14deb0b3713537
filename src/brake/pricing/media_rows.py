"""The rates for images and sound, as `brake prices` shows them."""

from collections.abc import Iterator

from msgspec import Struct

from brake.core.money import dollars, nanos_up
from brake.pricing.book import PriceBook
from brake.pricing.media import MediaRates

_METERED = ("openai", "gemini")
_MILLION = 1_000_000


class MediaRow(Struct):
    provider: str
    model: str
    usd: float
    unit: str
    source: str
    date: str


def describe(book: PriceBook, model: str | None, at_ms: int) -> list[MediaRow]:
    """The models whose "provider/model" contains the name. With no name, none, as the list is long."""
    wanted, rows = (model or "").strip().lower(), []
    keys = book.model_keys() if wanted else []
    for provider, _, name in (key.partition("/") for key in keys if wanted in key):
        if provider in _METERED and (rates := book.media(provider, name, at_ms)):
            for unit, picos in _units(rates):
                rows.append(
                    MediaRow(provider, name, dollars(nanos_up(picos)), unit, rates.source, rates.date)
                )
    return rows


def _units(rates: MediaRates) -> Iterator[tuple[str, int]]:
    """What is not billed at the model's rates for text."""
    yield from ((f"image, {kind}", picos) for kind, picos in rates.per_image.items())
    if rates.character:
        yield "million characters", rates.character * _MILLION
    if rates.audio_second:
        yield "minute of audio", rates.audio_second * 60
    for kind, picos, plain in (
        ("image input", rates.image_input, rates.input),
        ("audio input", rates.audio_input, rates.input),
        ("video input", rates.video_input, rates.input),
        ("image output", rates.image_output, rates.output),
        ("audio output", rates.audio_output, rates.output),
    ):
        if picos not in (0, plain):
            yield f"million tokens of {kind}", picos * _MILLION
