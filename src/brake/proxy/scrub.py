"""Keeps real keys out of replies, even when a provider's error quotes one."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote

from multidict import CIMultiDict

from brake.formats.framing import aws_events
from brake.proxy.ingress.credentials import HOP_BY_HOP

MASK = "[redacted]"
# Shorter ones are placeholders, such as "ollama", and masking those would garble a model's words.
_SHORTEST_IN_ERRORS = 8
_SHORTEST_IN_ANSWERS = 12
# What the manuals of servers that check no key tell people to set. Models write these words too.
_PLACEHOLDER = re.compile(
    r"(?:sk-)?(?:no-?(?:api-)?key(?:-required|-needed)?|not-(?:needed|required|used)"
    r"|(?:dummy|placeholder)(?:-api)?(?:-key)?)"
)
_DROPPED = frozenset({*HOP_BY_HOP, "set-cookie", "alt-svc", "strict-transport-security"})


class Scrubber:
    def __init__(self, secrets: Iterable[str], is_models_answer: bool) -> None:
        shortest = _SHORTEST_IN_ANSWERS if is_models_answer else _SHORTEST_IN_ERRORS
        if is_models_answer:
            secrets = [each for each in secrets if not _PLACEHOLDER.fullmatch(each.lower().replace("_", "-"))]
        self._forms = [form for secret in secrets if len(secret) >= shortest for form in _spellings(secret)]

    def body(self, data: bytes) -> bytes:
        for _, form in self._forms:
            if form in data:
                data = aws_events.replaced(data, form, MASK.encode())
        return data

    def headers(self, headers: Mapping[str, str]) -> CIMultiDict[str]:
        """As the client gets them. A provider cannot speak for Brake, or open it to web pages."""
        kept: CIMultiDict[str] = CIMultiDict()
        for name, value in headers.items():
            lower = name.lower()
            if lower not in _DROPPED and not lower.startswith(("x-brake-", "access-control-")):
                for form, _ in self._forms:
                    value = value.replace(form, MASK)
                kept.add(name, value)
        return kept


@lru_cache(maxsize=256)
def _spellings(secret: str) -> tuple[tuple[str, bytes], ...]:
    forms = {secret, quote(secret, safe="", errors="replace"), secret.replace("/", "\\/")}
    # Gson and .NET escape these in JSON, and base64 keys have them.
    forms |= {secret.replace("=", "\\u003d"), secret.replace("+", "\\u002B")}
    return tuple((form, form.encode(errors="replace")) for form in forms)
