"""Scopes: what caps and kills apply to. Only this module builds or takes apart a scope's text.

A call is in the scopes that its payer names, and in every `model:` pattern that its model matches.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from brake.core import labels, model_names
from brake.core.errors import invalid_input
from brake.core.ids import NAME

ORG = "org"
KEY = "key"
AGENT = "agent"
SESSION = "sess"
PROVIDER = "prov"
PROJECT = "project"
USER = "user"
MODEL = "model"


class Kind(Struct, frozen=True):
    noun: str
    placeholder: str
    payer_fields: tuple[str, ...]
    """The fields of a Payer that name a scope of this kind."""
    names: re.Pattern[str] = NAME


_FREE_TEXT = re.compile(r".+", re.DOTALL)
_AGENT_OR_SHARE = re.compile(rf"{NAME.pattern}(@.+)?")

# Narrowest first, which is the order in which a call's caps are listed.
KINDS = {
    SESSION: Kind("session", "ID", ("session",)),
    KEY: Kind("key", "ID", ("key_id", "parent_id")),
    PROJECT: Kind("project", "NAME", ("project",), _FREE_TEXT),
    USER: Kind("user", "NAME", ("user_name",), _FREE_TEXT),
    AGENT: Kind("agent", "NAME", ("agent", "client"), _AGENT_OR_SHARE),
    PROVIDER: Kind("provider", "ID", ("provider",)),
    MODEL: Kind("model", "PATTERN", (), re.compile(r"[\w.:/@*-]{1,128}", re.ASCII)),
}


class Scope(Struct, frozen=True, cache_hash=True, gc=False):
    kind: str
    name: str = ""

    @staticmethod
    def parse(text: str, field: str = "scope") -> "Scope":
        """A scope as a user typed it. Raises `invalid_input`, naming `field`."""
        scope = Scope.of(text)
        kind = KINDS.get(scope.kind)
        if text != ORG and not (kind and kind.names.fullmatch(scope.name)):
            raise invalid_input(f"{text[:60]!r} is not one of {_forms()}", field)
        if kind and kind.names is _FREE_TEXT:  # Spelt as a run's is, or no call would ever come under it.
            return Scope(scope.kind, labels.checked(scope.name, field))
        if scope.whole != scope:
            return scope.whole.share(labels.checked(scope.sharer, field))
        return scope

    @staticmethod
    def of(text: str) -> "Scope":
        """A scope whose text Brake wrote itself, in the ledger or in a reply."""
        kind, _, name = text.partition(":")
        return Scope(kind, name)

    @property
    def text(self) -> str:
        return ORG if self.kind == ORG else f"{self.kind}:{self.name}"

    def __str__(self) -> str:
        return self.text

    @property
    def label(self) -> str:
        """For people, as in `session abc` or `all traffic`."""
        return f"{KINDS[self.kind].noun} {self.name}" if self.kind in KINDS else "all traffic"

    @property
    def is_pattern(self) -> bool:
        return self.kind == MODEL

    def matches(self, *models: str) -> bool:
        """For a pattern: whether any of these models is in it."""
        return any(model_names.matches(self.name, model) for model in models)

    def share(self, user: str) -> "Scope":
        """Of an agent: the sessions of it that this user's keys minted."""
        return Scope(self.kind, f"{self.name}@{user}")

    @property
    def whole(self) -> "Scope":
        """The agent that it is a share of. Any other scope is its own whole."""
        return Scope(AGENT, self.name.partition("@")[0]) if self.kind == AGENT else self

    @property
    def sharer(self) -> str:
        """The user whose share it is."""
        return self.name.partition("@")[2]

    def name_if(self, kind: str) -> str:
        """The name, or nothing for a scope of another kind."""
        return self.name if self.kind == kind else ""


Scopes = tuple[Scope, ...]

ALL_TRAFFIC = Scope(ORG)
EACH_SESSION = Scope(SESSION, "*")
"""Stands for any session in a list of caps, to show the default that each one gets."""


class Payer(Struct, frozen=True, cache_hash=True, gc=False):
    """Whose call this is. A field is empty where it doesn't apply."""

    provider: str = ""
    agent: str = ""
    session: str = ""
    key_id: str = ""
    parent_id: str = ""
    """The key that minted the session's key."""
    client: str = ""
    """The coding agent that was recognised, whatever name the session goes by."""
    project: str = ""
    user_name: str = ""
    inherited: str = ""
    """For a child session: the scopes of the sessions around it, packed."""

    def scopes(self) -> Scopes:
        """Every scope that the payer names, each once, narrowest first."""
        return _scopes_of(self)


@lru_cache(maxsize=4096)
def _scopes_of(payer: Payer) -> Scopes:
    own = (
        scope
        for prefix, kind in KINDS.items()
        for field in kind.payer_fields
        if (name := getattr(payer, field))
        for scope in _with_share(Scope(prefix, name), payer)
    )
    return tuple(dict.fromkeys([*own, *unpack(payer.inherited), ALL_TRAFFIC]))


def _with_share(scope: Scope, payer: Payer) -> Scopes:
    has_share = scope.kind == AGENT and payer.user_name and payer.parent_id
    return (scope.share(payer.user_name), scope) if has_share else (scope,)


def counts(scopes: Iterable[Scope], scope: Scope, period: str) -> bool:
    """Whether a call in `scopes` counts against this cap on one of them. A share replaces a day cap."""
    if period != "day" or scope.kind != AGENT:
        return True
    return not any(each.kind == AGENT and each != scope and each.whole == scope for each in scopes)


def pack(scopes: Iterable[Scope]) -> str:
    """As one text, with a line break on both sides of each, so that `pack([scope])` is found within it."""
    return "".join([f"\n{scope.text}" for scope in scopes]) + "\n"


@lru_cache(maxsize=4096)
def unpack(packed: str) -> Scopes:
    return tuple(Scope.of(text) for text in packed.split("\n") if text)


def _forms() -> str:
    """What a user can type, as in `org, sess:ID and key:ID`."""
    *others, last = (Scope(prefix, kind.placeholder).text for prefix, kind in KINDS.items())
    return f"{', '.join([ORG, *others])} and {last}"
