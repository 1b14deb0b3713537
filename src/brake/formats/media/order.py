"""What a media request asks for, and the arithmetic that turns its units into money."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from brake.core.charges import Charge
from brake.core.money import nanos_up
from brake.formats.base import Request
from brake.formats.common import check_model_name
from brake.pricing import MediaRates, PriceBook
from brake.pricing.book import no_price


class Units(Struct, frozen=True, gc=False):
    """Tokens, unless the name says otherwise. No token is in two counts."""

    input: int = 0
    image_input: int = 0
    audio_input: int = 0
    video_input: int = 0
    output: int = 0
    image_output: int = 0
    audio_output: int = 0
    characters: int = 0
    seconds: int = 0

    def charge(self, rates: MediaRates, *, estimated: bool = False) -> Charge:
        """A kind of token with no rate of its own costs what text does."""
        picos = (
            self.input * rates.input
            + self.image_input * (rates.image_input or rates.input)
            + self.audio_input * (rates.audio_input or rates.input)
            + self.video_input * (rates.video_input or rates.input)
            + self.output * rates.output
            + self.image_output * (rates.image_output or rates.output)
            + self.audio_output * (rates.audio_output or rates.output)
            + self.characters * rates.character
            + self.seconds * rates.audio_second
        )
        return Charge(
            nanos_up(picos),
            estimated=estimated,
            input_tokens=self.input + self.image_input + self.audio_input + self.video_input,
            output_tokens=self.output + self.image_output + self.audio_output,
        )


class Order(Struct, frozen=True, kw_only=True):
    """One request, read and priced. It holds no text of the prompt."""

    model: str
    hold: int
    """Nano-dollars."""
    without_usage: Charge
    """The charge for a reply that succeeds and says nothing of its cost."""
    read: Callable[[bytes], Charge | None] = lambda data: None
    """The charge that a reply, or one event of a stream, reports."""
    open_ended: bool = False
    streamed: bool = False
    """The reply is passed on as it comes."""
    has_events: bool = True
    """A stream is server-sent events, and not the media itself."""


class Source(Struct, frozen=True):
    """What a reader of media requests is given."""

    request: Request
    prices: PriceBook
    price_namespace: str
    model_in_path: str
    models: Mapping[str, str]
    """The model behind each deployment."""

    def model(self, in_body: str) -> str:
        name = self.model_in_path or in_body
        check_model_name(name)
        return self.models.get(name, name)

    def rates(self, model: str) -> MediaRates:
        rates = self.prices.media(self.price_namespace, model, self.request.at)
        if rates is None:
            raise no_price(self.price_namespace, model)
        return rates
