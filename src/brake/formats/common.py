"""The pieces of a request that several formats have."""

from typing import Literal

from msgspec import Struct

from brake.core.errors import BrakeError, invalid_request, unpriced
from brake.formats import bound
from brake.formats.facts import LONG_CACHE, SHORT_CACHE, Uses
from brake.formats.fields import Fields

MAX_CHOICES = 128
MAX_MODEL_NAME = 200

CACHED_BRIEFLY, CACHED_LONG = Uses(caching=SHORT_CACHE), Uses(caching=LONG_CACHE)
TOOLS = Uses(overhead=bound.TOOLS_OVERHEAD)
PROVIDER_TOOL = Uses(overhead=bound.TOOLSET_OVERHEAD, provider_tools=True)
OPEN_ENDED = Uses(open_ended=True)
UNSEEN = Uses(unseen=True)
UNSEEN_MEDIA = Uses(unseen=True, audio=True)
"""Input that may be of any kind, of which audio is the dearest."""


class Mark(Struct, gc=False):
    """A request's mark that asks for caching."""

    ttl: str | None = None


class ShortMark(Struct, gc=False):
    """Fits only a mark of the usual lifetime."""

    ttl: Literal["5m"] | None = None


def choices(where: Fields, name: str) -> int:
    count = where.whole(name) or 1
    if not 0 < count <= MAX_CHOICES:
        raise invalid_request(f"{name} must be from 1 to {MAX_CHOICES}")
    return count


def check_model_name(name: str) -> None:
    if not name:
        raise invalid_request("the request names no model")
    if len(name) > MAX_MODEL_NAME or not name.isprintable():
        raise invalid_request(f"model must be a printable name of up to {MAX_MODEL_NAME} characters")


def unmetered(what: str) -> BrakeError:
    """The provider adds the advice, which is the command that prices the call's route."""
    return unpriced(f"Brake cannot meter {what}", "")
