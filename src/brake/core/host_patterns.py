"""Hosts as people name them in `--unmetered`, `--allow-host` and the settings."""

import re
from contextlib import suppress
from ipaddress import ip_address

from brake.core.urls import bracketed

_LONGEST = 2000
_LONGEST_NAME = 253
_NAME = re.compile(r"([a-z0-9_*-]{1,63}\.)*[a-z0-9_-]{1,63}")
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(?::([0-9]{1,5}))?")


def host_pattern(text: str) -> str:
    """`host`, `*.domain` or `[address]`, then any `:port`. A URL gives its host.

    Raises ValueError, which never quotes `text`: a URL may hold a password.
    """
    problem = ValueError("must be one host, such as api.example.com, *.example.com or localhost:5432")
    if len(text) > _LONGEST:
        raise problem
    typed = re.sub(r"^[a-z][a-z0-9+]*://([^/?#]*).*", r"\1", text.strip().lower()).removesuffix("/")
    with suppress(ValueError):
        return _address(typed)
    if not (found := _HOST_AND_PORT.fullmatch(typed)):
        raise problem
    host, port = found[1], found[2] and int(found[2])
    try:
        host = _address(host[1:-1]) if host.startswith("[") else _name(host)
    except ValueError:
        raise problem from None
    if port is None:
        return host
    if not 0 < int(port) < 65536:
        raise ValueError("must have a port from 1 to 65535")
    return f"{host}:{port}"


def _address(text: str) -> str:
    return bracketed(str(ip_address(text)))


def _name(text: str) -> str:
    name = f"*{text}" if text.startswith(".") else text  # As NO_PROXY spells a domain.
    name = name.removesuffix(".")
    name = name if name.isascii() else name.encode("idna").decode()
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise ValueError
    return name
