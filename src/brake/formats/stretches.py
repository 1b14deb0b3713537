"""Remembers stretches of recent requests, since an agent's next request is mostly its last one.

A digest only finds the candidates. A stretch is used once each of its bytes has been compared, so two bodies
are never confused. Requests share a stretch's items, and must not change them.
"""

import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Raw
from msgspec.json import Decoder
from xxhash import xxh3_64_intdigest

from brake.formats import bound

SHORTEST = 8_192
LONGEST = 4_000_000
"""A longer field would push everyone else's out, so it is read afresh."""
MOST_BYTES = 32_000_000

_MOST_ALIKE = 8
_MOST_NEW = 3  # For one request. With more conversations than fit, little is then spent on remembering them.
_ITEMS = Decoder(list[Raw])
_GAP = re.compile(rb"\s*+[\[,]\s*+")

_Reader = Decoder[Any] | None
_Key = tuple[_Reader, int]


class Stretch:
    """Whole JSON values, with what has been found out about them."""

    def __init__(self, text: bytes, items: Sequence[Any] = ()) -> None:
        self.text = text
        self.source = memoryview(text)[1:-1] if items else text
        """As it stands in a request, where items are a part of a longer array."""
        self.items = items

    @cached_property
    def growth(self) -> int:
        return bound.normalization_growth(self.text)

    @cached_property
    def is_utf8(self) -> bool:
        try:
            return self.text.isascii() or bool(self.text.decode())
        except UnicodeDecodeError:
            return False

    @cached_property
    def weight(self) -> int:
        """The most memory that it takes. One emoji makes a decoded string take four bytes a character."""
        text = self.text
        decoded = 4 * len(text) + 100 * text.count(b",") + 300 * text.count(b"{") if self.items else 0
        return 1_500 + len(text) + decoded


class Memory:
    """Forgets the stretches that were used longest ago."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._alike: OrderedDict[_Key, list[Stretch]] = OrderedDict()

    def whole(self, value: bytes) -> Stretch:
        """A value that comes again unchanged, such as a list of tools."""
        key = (None, xxh3_64_intdigest(value))
        known = self._recall(key, value, 0)
        return known if known and len(known.source) == len(value) else self._keep(key, Stretch(value))

    def split(self, array: bytes, decoder: Decoder[Any]) -> list[Stretch]:
        """A valid JSON array of objects, which may have grown at its end. Raises what `decoder` does."""
        view, stretches, start = memoryview(array), [], _past_gap(array, 0)
        while known := self._recall(_key(decoder, view[start:]), array, start):
            stretches.append(known)
            start = _past_gap(array, start + len(known.source))
        for end in islice(_ends(array, start), _MOST_NEW):
            key = _key(decoder, view[start:])
            stretch = self._recall(key, array, start)
            if stretch is None or len(stretch.source) != end - start:
                stretch = self._keep(key, _decoded(view[start:end], decoder))
            stretches.append(stretch)
            start = _past_gap(array, end)
        return [*stretches, _decoded(view[start:-1], decoder)]

    def _recall(self, key: _Key, text: bytes, start: int) -> Stretch | None:
        for stretch in self._alike.get(key, ()):
            if text.startswith(stretch.source, start):
                self._alike.move_to_end(key)
                return stretch
        return None

    def _keep(self, key: _Key, stretch: Stretch) -> Stretch:
        alike = self._alike[key] = [stretch, *self._alike.pop(key, ())]
        self._room -= stretch.weight
        if len(alike) > _MOST_ALIKE:
            self._room += alike.pop().weight
        while self._room < 0:
            self._room += sum(each.weight for each in self._alike.popitem(last=False)[1])
        return stretch


def _key(decoder: Decoder[Any], text: memoryview) -> _Key:
    return decoder, xxh3_64_intdigest(text[:SHORTEST])


def _past_gap(array: bytes, position: int) -> int:
    gap = _GAP.match(array, position)
    return gap.end() if gap else position


def _ends(array: bytes, start: int) -> Iterator[int]:
    """Where each new stretch ends. None has the last item, from which agents move their cache mark."""
    if len(array) - start <= SHORTEST:
        return
    position = start
    for item in _ITEMS.decode(b"[" + memoryview(array)[start:])[:-1]:
        end = position + len(item)
        position = _past_gap(array, end)
        if end - start >= SHORTEST:
            yield end
            start = position


def _decoded(items: memoryview, decoder: Decoder[Any]) -> Stretch:
    """From a copy, or its raw fields would keep the whole body in memory."""
    array = b"".join((b"[", items, b"]"))
    return Stretch(array, decoder.decode(array))


RECENT = Memory(MOST_BYTES)
