"""Remembers stretches of recent requests, since an agent's next request is mostly its last one.

A digest only finds the candidates. A stretch is used once each of its bytes has been compared, so two bodies
are never confused. Requests share a stretch's items, and must not change them.
"""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Raw
from msgspec.json import Decoder
from xxhash import xxh3_64_intdigest

from brake.core.errors import BrakeError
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
Scan = Callable[[Any], Iterable[object]]
"""Yields what it finds in a list of items."""


class Stretch:
    """Whole JSON values, with what has been found out about them."""

    def __init__(self, text: bytes, items: Sequence[Any] = ()) -> None:
        self.text = text
        self.items = items
        self._start = 1 if items else 0
        self.size = len(text) - 2 * self._start
        """Its length inside a request. `text` wraps items in brackets, which they do not have there."""
        self._finds: dict[Scan, bool] = {}

    def is_at(self, text: memoryview, start: int) -> bool:
        part = text[start : start + self.size]
        return len(part) == self.size and self.text.startswith(part, self._start)

    def has(self, scan: Scan) -> bool:
        """Whether `scan` finds anything in its items, or refuses one."""
        if scan not in self._finds:
            try:
                self._finds[scan] = any(True for _ in scan(self.items))
            except BrakeError:
                self._finds[scan] = True
        return self._finds[scan]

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
        return 1_800 + len(text) + decoded


class Memory:
    """Forgets the stretches that were used longest ago."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._alike: OrderedDict[_Key, list[Stretch]] = OrderedDict()

    def whole(self, value: memoryview) -> Stretch:
        """A value that comes again unchanged, such as a list of tools."""
        key = (None, xxh3_64_intdigest(value))
        known = self._recall(key, value, 0)
        return known if known and known.size == len(value) else self._keep(key, Stretch(bytes(value)))

    def split(self, array: memoryview, decoder: Decoder[Any]) -> list[Stretch]:
        """A valid JSON array of objects, which may have grown at its end. Raises what `decoder` does."""
        stretches, start = [], _past_gap(array, 0)
        while known := self._recall(_key(decoder, array[start:]), array, start):
            stretches.append(known)
            start = _past_gap(array, start + known.size)
        for end in islice(_ends(array, start), _MOST_NEW):
            key = _key(decoder, array[start:])
            stretch = self._recall(key, array, start)
            if stretch is None or stretch.size != end - start:
                stretch = self._keep(key, _decoded(array[start:end], decoder))
            stretches.append(stretch)
            start = _past_gap(array, end)
        return [*stretches, _decoded(array[start:-1], decoder)]

    def _recall(self, key: _Key, text: memoryview, start: int) -> Stretch | None:
        for stretch in self._alike.get(key, ()):
            if stretch.is_at(text, start):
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


def _past_gap(array: memoryview, position: int) -> int:
    gap = _GAP.match(array, position)
    return gap.end() if gap else position


def _ends(array: memoryview, start: int) -> Iterator[int]:
    """Where each new stretch ends. The last item is in no stretch, as its cache mark moves next turn."""
    if len(array) - start <= SHORTEST:
        return
    position = start
    for item in _ITEMS.decode(b"[" + array[start:])[:-1]:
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
