"""Reads values as people type them. Whatever is ambiguous raises ValueError with the key's full name."""

from collections.abc import Collection
from typing import Any

from brake.core.host_patterns import host_pattern
from brake.core.money import parse_usd
from brake.core.urls import check_base_url

_FLAGS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


class Section:
    def __init__(
        self, name: str, values: Any, known: Collection[str] = (), others: Collection[str] = ()
    ) -> None:
        """`known` are the keys that Brake reads. `others` are RelayPlane's, which only look like them."""
        if not isinstance(values, dict | None):
            raise ValueError(f"{name or 'the file'} must be an object, in {{braces}}")
        self._prefix = f"{name}." if name else ""
        self.values: dict[str, Any] = values or {}
        self.unknown = [key for key in self.values if key not in known and key not in others]
        spellings = {key.lower(): key for key in known}
        for key in self.unknown:
            from difflib import get_close_matches

            for near in get_close_matches(key.strip().lower()[:100], spellings, n=1, cutoff=0.8):
                raise self.error(key, f"is not a setting; did you mean {spellings[near]}?")

    def error(self, key: str, problem: str) -> ValueError:
        return ValueError(f"{self._prefix}{key[:100]} {problem}")

    def flag(self, key: str, default: bool) -> bool:
        value = self.values.get(key)
        if value is None:
            return default
        if (flag := _FLAGS.get(str(value).strip().lower())) is None:
            raise self.error(key, "must be true or false")
        return flag

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        """The first choice is the default."""
        value = self.values.get(key)
        choice = choices[0] if value is None else str(value).strip().lower()
        if choice not in choices:
            raise self.error(key, f"must be one of {', '.join(choices)}")
        return choice

    def amount(self, key: str, default: int | None = None) -> int | None:
        if key not in self.values:
            return default
        value = self.values[key]
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise self.error(key, "must be a dollar amount, or null for no cap")
        try:
            return parse_usd(value)
        except ValueError as error:
            raise self.error(key, f"is not valid: {error}") from None

    def whole(self, key: str, value: Any, most: int) -> int:
        text = str(value).strip().removesuffix("%").strip().removesuffix(".0")
        if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
            raise self.error(key, f"takes whole numbers from 1 to {most}")
        return int(text)

    def percent(self, key: str) -> int | None:
        value = self.values.get(key)
        return None if value is None else self.whole(key, value, 100)

    def items(self, key: str) -> list[Any]:
        """A list, or one value typed without its brackets."""
        value = self.values.get(key)
        return value if isinstance(value, list) else [] if value is None else [value]

    def texts(self, key: str, values: list[Any]) -> tuple[str, ...]:
        if not all(isinstance(value, str) and value.strip() for value in values):
            raise self.error(key, "must be a list of strings")
        return tuple(value.strip() for value in values)

    def hosts(self, key: str) -> tuple[str, ...]:
        texts = self.texts(key, self.items(key))
        try:
            return tuple(host_pattern(text) for text in texts)
        except ValueError as error:
            raise self.error(key, f"has an entry that is not valid: each {error}") from None

    def names(self, key: str) -> dict[str, str]:
        values = Section(self._prefix + key, self.values.get(key)).values
        if not all(isinstance(value, str) and value.strip() for value in values.values()):
            raise self.error(key, 'must give a name for each name, as in {"prod-chat": "gpt-5.5"}')
        return {name.strip(): value.strip() for name, value in values.items()}

    def url(self, key: str) -> str | None:
        value = self.values.get(key)
        try:
            return None if value is None else check_base_url(str(value))
        except ValueError as error:
            raise self.error(key, str(error)) from None
