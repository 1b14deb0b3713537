"""What a session does with a connection to each host. Nothing here touches the network."""

import secrets
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from brake.intercept import hosts
from brake.intercept.hosts import HostSet


@dataclass(frozen=True)
class Plan:
    """Hosts are patterns, as `HostSet` takes them."""

    metered: Collection[str]
    environ: Mapping[str, str] = field(repr=False)
    """The user's own variables, which may name a company's proxy."""
    credential: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)
    unmetered: Collection[str] = ()
    strict: bool = False
    allow_hosts: Collection[str] | None = None
    """None if the network is not locked."""

    @property
    def locked(self) -> bool:
        return self.allow_hosts is not None


class Kind(Enum):
    METERED = auto()
    PAID = auto()
    OTHER = auto()


class Sorter:
    def __init__(self, plan: Plan) -> None:
        self._metered = HostSet(plan.metered)
        self._allowed = HostSet(_web_ports(plan.allow_hosts or ()))
        self.unmetered = HostSet(plan.unmetered)

    def kind(self, host: str, port: int | None) -> Kind:
        if self.unmetered.has(host, port):
            return Kind.PAID
        if self._metered.has(host, port):
            return Kind.METERED
        return Kind.PAID if self._paid.has(host, port) else Kind.OTHER

    def serves_grpc(self, host: str, port: int) -> bool:
        return self._grpc.has(host, port)

    def allows(self, host: str, port: int | None) -> bool:
        """Whether `--allow-host` names it. `localhost` stands for this machine's usual addresses too."""
        if host in ("127.0.0.1", "::1") and self._allowed.has("localhost", port):
            return True
        return self._allowed.has(host, port)

    @cached_property
    def _grpc(self) -> HostSet:
        return HostSet(_listed()["grpc"])

    @cached_property
    def _paid(self) -> HostSet:
        return HostSet(paid_patterns())


def paid_patterns() -> list[str]:
    """The hosts that are known to bill for what Brake cannot meter."""
    return [host for group in _listed()["paid"].values() for host in group]


@cache
def _listed() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("paid_hosts.toml").read_text())


def _web_ports(patterns: Iterable[str]) -> Iterator[str]:
    """A host that is allowed with no port is allowed for HTTPS and HTTP."""
    for host, port in map(hosts.split, patterns):
        yield from (hosts.join(host, each) for each in ([port] if port else [443, 80]))
