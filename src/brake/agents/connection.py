"""How a program reaches its session. Shims read this from a file, so it holds only what JSON can."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

KEY_HEADER = "X-Brake-Key"
NO_PROXY_VARIABLES = ("NO_PROXY", "no_proxy")


class ModelProvider(TypedDict):
    format: str
    """Whose API it speaks: `anthropic`, `openai` or `gemini`."""
    key_variable: str
    """The usual one, if it has any."""


class Gateway(NamedTuple):
    """An upstream that the user has chosen somewhere other than in Brake's settings."""

    url: str
    """As it is written there, with whatever path the client expects."""
    format: str
    """Whose API it speaks: `anthropic`, `openai`, `gemini`, a cloud's id, or `ollama` if it is local."""
    source: str
    """The file or flag that names it, as a message would show it."""
    in_project: bool
    """Someone other than the user may have written it, so no key that Brake holds is lent to it."""
    key_variable: str = ""
    """Where the client takes its key from, if that now holds the session key. Empty if it has its own."""


class Connection(NamedTuple):
    url: str
    """The proxy."""
    key: str
    """The session key."""
    base_urls: dict[str, str]
    """For each provider's prefix, the address on the proxy that its clients expect."""
    lendable: list[str]
    """The providers whose credential Brake puts in place of the session key."""
    model_providers: dict[str, ModelProvider]
    """By prefix: the built-in ones, and then the servers that the settings name."""
    direct_hosts: list[str]
    """Loopback and Brake's own hosts, which must not be reached through the user's HTTP proxy."""
    folder: str
    """A private folder that lasts as long as the session."""
    on_server: bool = False
    isolated: bool = False
    upstreams: dict[str, str] = {}
    """The prefix of each upstream that Brake has been given, by the digest of its address."""
    moved: Sequence[str] = ()
    """The prefixes for which Brake's own settings name an upstream."""
    proxy_env: dict[str, str] = {}
    """The proxy and trust variables that bring a program's HTTPS to Brake. Empty under --no-intercept."""
    metered_hosts: Sequence[str] = ()
    """The patterns of the hosts whose TLS the session ends."""
    locked: bool = False
    """Under --lock-network, nothing gets past Brake by losing those variables."""
    is_child: bool = False
    """Its server is the session around it."""
    wraps_up: bool = False
    """Under --wrap-up, `folder` holds a hook for agents to run."""

    @property
    def intercepted(self) -> bool:
        return bool(self.proxy_env)

    def with_key_header(self, headers: str, separator: str = "\n") -> str:
        """A list of `Name: value` headers, with the session key added once."""
        others = (
            header
            for header in headers.split(separator)
            if header.strip() and header.partition(":")[0].strip().lower() != KEY_HEADER.lower()
        )
        return separator.join([*others, f"{KEY_HEADER}: {self.key}"])

    def no_proxy(self, env: Mapping[str, str]) -> dict[str, str]:
        """Both spellings of NO_PROXY, with `direct_hosts` after the user's own entries.

        Programs differ in which spelling they prefer, so one that the user left empty takes the other's
        entries, or it would hide them. So does one that holds only what Brake put there.
        """
        values = (env.get(name, "").strip() for name in NO_PROXY_VARIABLES)
        upper, lower = ("" if value == self._with_direct_hosts("") else value for value in values)
        upper, lower = upper or lower, lower or upper
        # curl and Python prefer the lower case, and take `*` for every host only when it stands alone.
        # Codex and other Rust programs prefer the upper case, and never take `*` for an IP address.
        return {
            "NO_PROXY": self._with_direct_hosts(upper),
            "no_proxy": lower if lower == "*" else self._with_direct_hosts(lower),
        }

    def _with_direct_hosts(self, listed: str) -> str:
        return ",".join(dict.fromkeys(filter(None, [*re.split(r"[,\s]+", listed), *self.direct_hosts])))
