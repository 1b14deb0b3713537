"""Host names as clients write them, and sets of them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address

from brake.core.urls import bracketed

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


def spelling(host: str) -> str | None:
    """The one spelling of a name or a bare address. None if it is neither."""
    with suppress(ValueError):
        return split(join(host, None))[0]
    return None


def join(host: str, port: int | None) -> str:
    return bracketed(host) if port is None else f"{bracketed(host)}:{port}"


def is_address(host: str) -> bool:
    """Whether it stands for an address with no help from DNS."""
    with suppress(ValueError):
        ip_address(host)
        return True
    return host == "localhost"


class HostSet:
    """In a pattern, `*` stands for any part of a name. A pattern with no port holds every port."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._exact: dict[str, list[int | None]] = {}
        self._wild: list[tuple[str, int | None]] = []
        for host, port in map(split, patterns):
            if "*" in host:
                self._wild.append((host, port))
            else:
                self._exact.setdefault(host, []).append(port)

    def has(self, host: str, port: int | None) -> bool:
        """With no port, whether it has the host on any."""
        ports = [only for pattern, only in self._wild if fnmatchcase(host, pattern)]
        return any(port is None or only in (None, port) for only in (*self._exact.get(host, ()), *ports))
