"""The rates of models that make or read images and sound."""

from msgspec import Struct, structs

from brake.core.money import ceil_div
from brake.pricing.catalog import Sheet

_INPUTS = ("input", "cache_read", "image_input", "audio_input", "video_input", "character")
_OUTPUTS = ("output", "image_output", "audio_output")


class MediaRates(Struct, frozen=True):
    """Pico-dollars for each token, unless a name says otherwise. A unit that isn't billed has the rate 0."""

    input: int
    output: int
    cache_read: int
    image_input: int
    image_output: int
    audio_input: int
    audio_output: int
    video_input: int
    character: int
    audio_second: int
    per_image: dict[str, int]
    """By "quality/size", as in "hd/1024x1024"."""
    source: str
    date: str


def listed_rates(sheet: Sheet, per_image: dict[str, int], percent: int, source: str, date: str) -> MediaRates:
    given = {rate: ceil_div(max(picos for _, picos in steps) * percent, 100) for rate, steps in sheet.items()}
    plain, output = given.get("input", 0), given.get("output", 0)
    return MediaRates(
        input=plain,
        output=output,
        cache_read=given.get("cache_read", plain),
        image_input=given.get("image_input", plain),
        image_output=given.get("image_output", output),
        audio_input=given.get("audio", plain),
        audio_output=given.get("audio_output", output),
        video_input=given.get("video_input", plain),
        character=given.get("character", 0),
        audio_second=given.get("audio_second", 0),
        per_image={kind: ceil_div(picos * percent, 100) for kind, picos in per_image.items()},
        source=source,
        date=date,
    )


def own_rates(own: dict[str, int], listed: MediaRates | None) -> MediaRates:
    """The user's rates. On a listed model, each kind of input and output keeps its proportion to them."""
    if listed is None:
        return listed_rates({rate: [(0, picos)] for rate, picos in own.items()}, {}, 100, "settings", "")
    changes: dict[str, int] = {}
    for anchor, names in (("input", _INPUTS), ("output", _OUTPUTS)):
        rates = {name: getattr(listed, name) for name in names}
        was = rates[anchor] or max(rates.values())
        changes |= {name: ceil_div(picos * own[anchor], was) for name, picos in rates.items() if was}
    return structs.replace(listed, **changes, source="settings", date="")
