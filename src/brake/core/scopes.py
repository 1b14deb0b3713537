"""Scopes: what caps and kills apply to."""

from msgspec import Struct

from brake.core.errors import invalid_input
from brake.core.ids import NAME

ORG = "org"

# The columns of a call row that put it in a scope of each kind.
COLUMNS = {"key": ("key_id", "parent_id"), "agent": ("agent",), "sess": ("session",), "prov": ("provider",)}


class Payer(Struct, frozen=True, cache_hash=True, gc=False):
    """Whose call this is. A field is empty where it doesn't apply."""

    provider: str = ""
    agent: str = ""
    session: str = ""
    key_id: str = ""
    parent_id: str = ""

    def scopes(self) -> list[str]:
        """Every scope that the call falls under, narrowest first."""
        named = (
            ("sess:", self.session),
            ("key:", self.key_id),
            ("key:", self.parent_id),
            ("agent:", self.agent),
            ("prov:", self.provider),
        )
        return [kind + name for kind, name in named if name] + [ORG]


def check_scope(scope: str, field: str = "scope") -> str:
    kind, _, name = scope.partition(":")
    if scope != ORG and not (kind in COLUMNS and NAME.fullmatch(name)):
        raise invalid_input(
            f"{scope[:60]!r} is not one of org, key:ID, agent:NAME, sess:ID and prov:ID", field
        )
    return scope


def sql_filter(scope: str) -> tuple[str, list[str]]:
    """A condition, with its parameters, for the rows of `scope` in any table that has a payer's columns."""
    if scope == ORG:
        return "1 = 1", []
    kind, _, name = scope.partition(":")
    columns = COLUMNS[kind]
    return f"({' OR '.join(f'{column} = ?' for column in columns)})", [name] * len(columns)
