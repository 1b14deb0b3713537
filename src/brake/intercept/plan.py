"""What a session does with a connection to each host. Nothing here touches the network."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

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
        self._allowed = HostSet(plan.allow_hosts or ())
        self.unmetered = HostSet(plan.unmetered)

    def kind(self, host: str, port: int) -> Kind:
        if self.unmetered.has(host, port):
            return Kind.PAID
        if self._metered.has(host, port):
            return Kind.METERED
        return Kind.PAID if self._known["paid"].has(host, port) else Kind.OTHER

    def serves_grpc(self, host: str, port: int) -> bool:
        return self._known["grpc"].has(host, port)

    def allows(self, host: str, port: int) -> bool:
        """Whether `--allow-host` names it. `localhost` stands for this machine's usual addresses too."""
        if host in ("127.0.0.1", "::1") and self._allowed.has("localhost", port):
            return True
        return self._allowed.has(host, port)

    @cached_property
    def _known(self) -> dict[str, HostSet]:
        """Read at the first connection, so that it adds nothing to a session's start."""
        import tomllib

        listed = tomllib.loads(Path(__file__).with_name("paid_hosts.toml").read_text())
        paid = (host for group in listed["paid"].values() for host in group)
        return {"paid": HostSet(paid), "grpc": HostSet(listed["grpc"])}
