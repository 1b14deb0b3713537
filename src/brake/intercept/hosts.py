"""Host names as clients and users write them, and sets of them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from ipaddress import ip_address

from brake.core.errors import invalid_input

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_*.-]{1,254}))(?::([0-9]{1,5}))?")
_LABEL = re.compile(r"[^.]{1,63}")


def split(authority: str) -> tuple[str, int | None]:
    """`HOST[:PORT]` with one spelling for each host. Raises `ValueError` for anything else."""
    found = _AUTHORITY.fullmatch(authority.lower()) if authority.isascii() else None
    if not found:
        raise ValueError("not a host")
    host = str(ip_address(found[1])) if found[1] else found[2].removesuffix(".")
    port = int(found[3]) if found[3] else None
    if not all(map(_LABEL.fullmatch, host.split("."))) or (port is not None and not 0 < port < 65536):
        raise ValueError("not a host")
    return host, port


def join(host: str, port: int | None) -> str:
    name = f"[{host}]" if ":" in host else host
    return name if port is None else f"{name}:{port}"


def check_pattern(text: str) -> str:
    """A host as a user typed or pasted it, such as `https://API.example.com/v1`, as a pattern."""
    authority = re.split("[/?#]", text.strip().split("://", 1)[-1])[0].rpartition("@")[2]
    try:
        authority = f"*{authority}" if authority.startswith(".") else authority
        return join(*split(authority if authority.isascii() else authority.encode("idna").decode()))
    except ValueError:
        raise invalid_input(
            f"{authority[:80]!r} is not a host. Write one, as example.com, *.example.com or example.com:8443."
        ) from None


class HostSet:
    """In a pattern, `*` stands for any part of a name. A pattern with no port holds every port."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._exact: set[tuple[str, int | None]] = set()
        self._wild: list[tuple[str, int | None]] = []
        for host, port in map(split, patterns):
            if "*" in host:
                self._wild.append((host, port))
            else:
                self._exact.add((host, port))

    def has(self, host: str, port: int) -> bool:
        if (host, None) in self._exact or (host, port) in self._exact:
            return True
        return any(only in (None, port) and fnmatchcase(host, pattern) for pattern, only in self._wild)
