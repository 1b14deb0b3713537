"""OpenAI's text to speech."""

from functools import partial
from math import ceil

from msgspec import Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.formats.bound import BASE_OVERHEAD
from brake.formats.facts import Count
from brake.formats.fields import parse
from brake.formats.media.order import Order, Source, Units
from brake.pricing import MediaRates

# Audio tokens for each byte of text. Speech at an ordinary pace takes about 1.4.
_LIKELY_TOKENS = 2
_HELD_TOKENS = 8
_SLOWEST = 0.25


class _Usage(Struct):
    input_tokens: Count
    output_tokens: Count


class _Done(Struct):
    usage: _Usage


_DONE = Decoder(_Done)
_SPEED: Decoder[float] = Decoder(float, strict=False)


def read_request(source: Source) -> Order:
    body = source.request.fields
    model, text = source.model(body.string("model")), body.string("input")
    rates, has_events = source.rates(model), body.string("stream_format") == "sse"
    if rates.character:
        exact = Units(characters=len(text)).charge(rates)
        return Order(model=model, hold=exact.cost, without_usage=exact, streamed=True, has_events=has_events)
    # The model chooses its own pace, and only a stream of events reports the tokens.
    speed = body.get("speed", _SPEED) or 1
    spoken = ceil(len(text.encode()) / (min(speed, 1) if speed >= _SLOWEST else _SLOWEST))
    prompt = len(body.text)
    most = Units(input=prompt + BASE_OVERHEAD, audio_output=(spoken + BASE_OVERHEAD) * _HELD_TOKENS)
    likely = Units(input=prompt // 3, audio_output=spoken * _LIKELY_TOKENS)
    return Order(
        model=model,
        hold=most.charge(rates).cost,
        without_usage=likely.charge(rates, estimated=True),
        read=partial(_reported, rates),
        open_ended=True,
        streamed=True,
        has_events=has_events,
    )


def _reported(rates: MediaRates, data: bytes) -> Charge | None:
    done = parse(_DONE, data)
    if done is None or not done.usage.output_tokens:
        return None
    return Units(input=done.usage.input_tokens, audio_output=done.usage.output_tokens).charge(rates)
