"""OpenAI's transcriptions and translations."""

from decimal import Decimal
from functools import partial
from math import ceil

from msgspec import Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.money import ceil_div
from brake.formats.bound import BASE_OVERHEAD
from brake.formats.common import unmetered
from brake.formats.facts import Count
from brake.formats.fields import parse
from brake.formats.media.durations import seconds_of
from brake.formats.media.form import read_form
from brake.formats.media.order import Order, Source, Units
from brake.pricing import MediaRates

# Bytes for each second of a recording whose length cannot be read: Opus at its lowest, and ordinary speech.
_LEAST_BYTES = 750
_LIKELY_BYTES = 4_000
# Tokens for each second. A speaker-labelled transcript has several times the words' tokens.
_AUDIO_TOKENS = 20
_HELD_OUTPUT, _LIKELY_OUTPUT = 40, 5
_LONGEST = 10**7


class _Shares(Struct):
    audio_tokens: Count | None = None


class _Usage(Struct):
    seconds: Decimal | None = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    input_token_details: _Shares | None = None


class _Reply(Struct):
    usage: _Usage | None = None
    duration: Decimal | None = None


_REPLY = Decoder(_Reply)


def read_request(source: Source) -> Order:
    form = read_form(source.request)
    model = source.model(form.fields.string("model"))
    rates = source.rates(model)
    if not form.files:
        raise unmetered("a transcription whose recording is not in the request")
    lengths = [(seconds_of(file), len(file)) for file in form.files]
    most = sum(seconds or ceil_div(size, _LEAST_BYTES) for seconds, size in lengths)
    likely = sum(seconds or ceil_div(size, _LIKELY_BYTES) for seconds, size in lengths)
    prompt = form.text_bytes + BASE_OVERHEAD
    held = _units(rates, most + 1, prompt, (most + 1) * _HELD_OUTPUT + BASE_OVERHEAD)
    expected = _units(rates, likely, prompt // 4, likely * _LIKELY_OUTPUT)
    return Order(
        model=model,
        hold=held.charge(rates).cost,
        without_usage=expected.charge(rates, estimated=True),
        read=partial(_reported, rates),
        open_ended=not all(seconds for seconds, _ in lengths),
        streamed=form.streamed,
    )


def _units(rates: MediaRates, seconds: int, prompt: int, output: int) -> Units:
    if rates.audio_second:
        return Units(seconds=seconds)
    return Units(input=prompt, audio_input=seconds * _AUDIO_TOKENS, output=output)


def _reported(rates: MediaRates, data: bytes) -> Charge | None:
    reply = parse(_REPLY, data) or _Reply()
    usage = reply.usage or _Usage()
    if rates.audio_second:
        seconds = usage.seconds or reply.duration
        is_sound = seconds is not None and seconds.is_finite() and 0 < seconds < _LONGEST
        return Units(seconds=ceil(seconds)).charge(rates) if seconds and is_sound else None
    if not usage.input_tokens:
        return None
    stated = usage.input_token_details.audio_tokens if usage.input_token_details else None
    audio = usage.input_tokens if stated is None else min(stated, usage.input_tokens)
    return Units(input=usage.input_tokens - audio, audio_input=audio, output=usage.output_tokens).charge(
        rates
    )
