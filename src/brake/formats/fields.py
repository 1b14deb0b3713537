"""A request's JSON, read one field at a time and edited without re-encoding the rest.

Brake and the provider must read a request the same way. So a repeated key, or another spelling of a field
that Brake reads, is refused: servers disagree on which of the two counts.
"""

import re
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.core.errors import BrakeError, invalid_request
from brake.core.text import printable
from brake.formats import bound, stretches
from brake.formats.stretches import Scan, Stretch

T = TypeVar("T")

ABSENT = Raw()
"""The default for a `Raw` field of a struct. Its length is 0."""
MAX_MEMBERS = 1_000
MAX_ITEMS = 10_000
MAX_OBJECTS = 1_000_000


class _Object(Struct, gc=False):
    """Any object, with nothing kept."""


_UNFIT = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_NULL = Raw(b"null")
_MEMBERS = Decoder(dict[str, Raw])
_TEXT = Decoder(str)
_FLAG = Decoder(bool)
_WHOLE: Decoder[int] = Decoder(Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)], strict=False)
_OBJECTS = Decoder(list[_Object])
_ITEMS = Decoder(list[Raw])
_KEY = re.compile(rb'\s*+[{,]\s*+"[^"\\]*+(?:\\.[^"\\]*+)*+"\s*+:\s*+')
_END = re.compile(rb"\s*+\}")
_LONE_SURROGATE = re.compile(
    rb"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]\w\w\\u[dD])[c-fC-F]\w\w)"
)


class Fields:
    """One JSON object. A null reads as a missing field."""

    __slots__ = ("_ambiguous", "_proto", "_spellings", "_split", "_where", "members", "text")

    def __init__(self, text: bytes, where: str = "", *, proto: bool = False) -> None:
        """With `proto`, a camelCase field may also be written in snake_case, as Google's APIs allow."""
        self.text = text
        self._where = where
        self._proto = proto
        self._split: dict[str, list[Stretch]] = {}
        self.members = decode(_MEMBERS, text, where)
        if len(self.members) > MAX_MEMBERS:
            raise invalid_request(f"{_place(where)} has more than {MAX_MEMBERS:,} fields")
        self._spellings = {_fold(key): key for key in self.members}
        self._ambiguous: Container[str] = ()
        if len(self._spellings) < len(self.members):
            self._ambiguous = {_fold(key) for key in self.members if self._spellings[_fold(key)] != key}
        self._refuse_repeats()

    @classmethod
    def of_body(cls, body: bytes, *, proto: bool = False) -> "Fields":
        if len(body) > 2 * MAX_OBJECTS and body.count(b"{") > MAX_OBJECTS:
            raise invalid_request(f"the body has more than {MAX_OBJECTS:,} JSON objects", 413)
        try:
            return cls(body, proto=proto)
        except BrakeError:
            if not body.strip():
                raise invalid_request("the body is empty; it must be a JSON object") from None
            if body.startswith(b"\xef\xbb\xbf"):
                raise invalid_request("the body starts with a byte-order mark, which is not JSON") from None
            # A client that cuts a string inside an emoji sends half a surrogate pair, which msgspec rejects.
            mended, count = _LONE_SURROGATE.subn(_mend, body)
            if not count:
                raise
            return cls(mended, proto=proto)

    def __contains__(self, name: str) -> bool:
        return _folded(name) in self._spellings and self.raw(name) is not None

    def raw(self, name: str) -> Raw | None:
        key = self._spellings.get(_folded(name))
        if key is None:
            return None
        value = self.members[key if key == name and not self._ambiguous else self._key(name)]
        return None if value == _NULL else value

    def get(self, name: str, decoder: Decoder[T]) -> T | None:
        value = self.raw(name) if _folded(name) in self._spellings else None
        return None if value is None else decode(decoder, value, self._path(name))

    def history(self, name: str, decoder: Decoder[T]) -> T | None:
        """As `get`, for a list of objects that grows with each turn. Only the new ones are decoded."""
        value = self.raw(name)
        if value is not None and _is_worth_remembering(value) and is_array(value):
            with suppress(*_UNFIT):  # Then `get` says which item is at fault.
                found = self._split[self._key(name)] = stretches.RECENT.split(memoryview(value), decoder)
                return cast(T, _items(found))
        return self.get(name, decoder)

    def worth_scanning(self, name: str, items: list[T], scan: Scan) -> list[T]:
        """The `items` of a `history`, less the remembered ones in which `scan` has found nothing."""
        if not self._split or (found := self._split.get(self._key(name))) is None:
            return items
        return _items([*(stretch for stretch in found[:-1] if stretch.has(scan)), found[-1]])

    def string(self, name: str) -> str:
        return self.get(name, _TEXT) or ""

    def flag(self, name: str) -> bool | None:
        return self.get(name, _FLAG)

    def whole(self, name: str) -> int | None:
        """Takes 100, 100.0, 1e2 and "100", as lenient servers do."""
        return self.get(name, _WHOLE)

    def child(self, name: str) -> "Fields":
        """The object under `name`, or an empty one."""
        value = self.raw(name)
        return EMPTY if value is None else Fields(bytes(value), self._path(name), proto=self._proto)

    def children(self, name: str) -> list["Fields"]:
        return objects(self.raw(name), self._path(name), proto=self._proto)

    def require_utf8(self) -> None:
        """For an object whose prompt stays raw, as the decoder checks only the strings that it keeps."""
        if not all(stretch.is_utf8 for stretch in self._stretches()):
            raise invalid_request(f"{_place(self._where)} is not valid UTF-8")

    def growth(self) -> int:
        """How many bytes its text can gain when a tokenizer normalizes it."""
        if len(self.text) < stretches.SHORTEST:
            return bound.normalization_growth(self.text)
        return sum(stretch.growth for stretch in self._stretches())

    def edited(self, changes: Mapping[str, object]) -> bytes:
        """The object with these fields set, or removed for None. All other values keep their bytes."""
        members: dict[str, object] = dict(self.members)
        for name, value in changes.items():
            if value is None:
                members.pop(self._key(name), None)
            else:
                members[self._key(name)] = value
        return msgspec.json.encode(members)

    def only(self, names: frozenset[str]) -> bytes:
        return msgspec.json.encode({key: value for key, value in self.members.items() if key in names})

    def _stretches(self) -> list[Stretch]:
        """Between them, they have every key and value."""
        if not _is_worth_remembering(self.text):
            return [Stretch(self.text)]
        found: list[Stretch] = []
        rest: list[bytes | Raw] = [key.encode() for key in self.members]
        for key, value in self.members.items():
            if key in self._split:
                found += self._split[key]
            elif _is_worth_remembering(value):
                found.append(stretches.RECENT.whole(memoryview(value)))
            else:
                rest.append(value)
        return [*found, Stretch(b",".join(rest))]

    def _key(self, name: str) -> str:
        if _folded(name) in self._ambiguous:
            raise invalid_request(f"{self._path(name)} is given twice, under two spellings")
        key = self._spellings.get(_folded(name), name)
        if key != name and not (self._proto and key == _snake_case(name)):
            raise invalid_request(f"{self._path(printable(key, 80))} must be spelt {name}")
        return key

    def _path(self, name: str) -> str:
        return f"{self._where}.{name}" if self._where else name

    def _refuse_repeats(self) -> None:
        """The decoder keeps one value of a repeated key, so the members then don't add up to the text."""
        members, text = self.members, self.text
        compact = sum(map(len, members)) + sum(map(len, members.values())) + 4 * len(members) + 1
        if len(text) - compact < len(b'"":0,') or not members:
            return
        position = 0
        for value in members.values():
            key = _KEY.match(text, position)
            if not key or not text.startswith(value, key.end()):
                break
            position = key.end() + len(value)
        else:
            if _END.match(text, position):
                return
        raise invalid_request(f"{_place(self._where)} has a duplicate key")


def decode(decoder: Decoder[T], text: bytes | Raw, where: str) -> T:
    try:
        return decoder.decode(text)
    except msgspec.ValidationError as error:
        raise invalid_request(f"{_place(where)} has the wrong type: {printable(str(error), 200)}") from None
    except msgspec.DecodeError as error:
        raise invalid_request(f"{_place(where)} is not valid JSON: {error}") from None
    except UnicodeDecodeError:
        raise invalid_request(f"{_place(where)} is not valid UTF-8") from None
    except RecursionError:
        raise invalid_request(f"{_place(where)} is nested too deeply") from None


def objects(array: Raw | None, where: str, *, proto: bool = False) -> list[Fields]:
    if array is None or not present(array):
        return []
    if len(decode(_OBJECTS, array, where)) > MAX_ITEMS:
        raise invalid_request(f"{where} has more than {MAX_ITEMS:,} items")
    items = _ITEMS.decode(array)
    return [Fields(bytes(item), f"{where}[{index}]", proto=proto) for index, item in enumerate(items)]


def present(value: Raw) -> bool:
    return len(value) > 0 and value != _NULL


def is_array(value: Raw) -> bool:
    return bytes(memoryview(value)[:1]) == b"["


def parse(decoder: Decoder[T], data: bytes | Raw) -> T | None:
    """None for data that doesn't fit the decoder.

    A decoder checks every value of a repeated key, so a fit holds whichever one a server reads.
    """
    try:
        return decoder.decode(data)
    except _UNFIT:
        return None


def _items(found: list[Stretch]) -> list[Any]:
    items: list[Any] = []
    for stretch in found:
        items += stretch.items
    return items


def _is_worth_remembering(text: bytes | Raw) -> bool:
    return stretches.SHORTEST <= len(text) <= stretches.LONGEST


def _mend(match: re.Match[bytes]) -> bytes:
    start = escape = match.start()
    while start and match.string[start - 1] == ord("\\"):
        start -= 1
    return match[0] if (escape - start) % 2 else b"\\ufffd"


def _place(where: str) -> str:
    return where or "the body"


def _fold(name: str) -> str:
    return name.casefold().replace("_", "")


_folded = cache(_fold)  # Only for Brake's own field names, which are few.


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


EMPTY = Fields(b"{}")
