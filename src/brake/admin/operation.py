"""An operation: a function from typed input to typed output, with its route, its callers and its effect."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from brake.core import ids
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import MAX_AMOUNT, MICRO
from brake.core.text import printable
from brake.ledger import rules
from brake.ledger.audit import record
from brake.ledger.keys import Key
from brake.ledger.store import Store, Tx
from brake.policy.settings.model import Settings

# `local` has no token, on a server whose /control is open.
# A `ticket` is the dashboard's sign-in link, and can only be redeemed.
Role = Literal["admin", "viewer", "local", "key", "ticket"]
ADMIN: tuple[Role, ...] = ("admin",)
READERS: tuple[Role, ...] = ("admin", "viewer")

# What an operation can do to the limits on spending. An agent inside a session may run all but `loosens`.
# `tightens` only stops calls, in a way that a person can undo. Every other change counts as `loosens`:
# one that tightens for some inputs only, as setting a cap does, and one that is for good, as revoking is.
Effect = Literal["reads", "tightens", "loosens"]

Micros = Annotated[int, Meta(ge=0, le=MAX_AMOUNT // MICRO, description="Micro-dollars")]
Name = Annotated[str, Meta(pattern=rf"^{ids.NAME.pattern}$(?!\n)")]
Label = Annotated[str, Meta(min_length=1, max_length=200)]
Reason = Annotated[str, Meta(max_length=500)]
Count = Annotated[int, Meta(ge=1, le=10_000_000)]
PageSize = Annotated[int, Meta(ge=1, le=100_000)]


class Input(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """An unknown field is refused: a misspelt cap must not pass for no cap."""


class Output(Struct, rename="camel"):
    pass


class Nothing(Input):
    pass


class ById(Input):
    id: Name


class Deleted(Output):
    id: str
    deleted: bool = True


class Actor(Struct, frozen=True):
    name: str
    """For the audit record."""
    role: Role
    key: Key | None = None


class Context(Struct):
    store: Store
    actor: Actor
    settings_path: Path
    settings: Settings
    environ: Mapping[str, str]
    """Of the process that makes the calls, for its provider keys."""
    owner: str = ""
    """The process, if this is an embedded session's."""

    @contextmanager
    def change(self, action: str, target: str, detail: object = None) -> Iterator[Tx]:
        """A write that every process sees at its next transaction, with a record of who made it."""
        with self.store.write() as tx:
            yield tx
            audit(tx, self.actor, action, target, detail)


def audit(tx: Tx, actor: Actor, action: str, target: str, detail: object = None) -> None:
    record(tx, actor.name, action, target, detail)
    rules.changed(tx)


In = TypeVar("In", bound=Struct)
Out = TypeVar("Out")


class Operation(Generic[In, Out]):
    def __init__(
        self,
        function: Callable[[Context, In], Out],
        method: str,
        path: str,
        roles: tuple[Role, ...],
        status: int,
        effect: Effect,
        outbound: bool,
    ) -> None:
        self.function = function
        self.method = method
        self.path = path
        self.roles = roles
        self.status = status
        self.effect = effect
        self.outbound = outbound
        """It waits for another server, which may hang."""
        _, self.input, self.output = function.__annotations__.values()
        self.path_fields: list[str] = re.findall(r"{(\w+)}", path)

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT")

    @property
    def is_open_report(self) -> bool:
        """A token reads all of it, and a key its own part."""
        return self.effect == "reads" and "key" in self.roles and "viewer" in self.roles

    def only_for(self, *roles: Role) -> "Operation[In, Out]":
        """The same route, refused to every other caller."""
        return Operation(
            self.function, self.method, self.path, roles, self.status, self.effect, self.outbound
        )

    def authorize(self, actor: Actor) -> None:
        if actor.role not in self.roles:
            if actor.role == "local":
                raise BrakeError("unauthorized", "This needs an admin token, which `brake init` makes.")
            holder = {"viewer": "A viewer token", "admin": "A token"}.get(actor.role, "A key")
            own = "`brake status` and `brake spend` show what the key has spent."
            advice = own if actor.key and self.method == "GET" else ""
            raise BrakeError(
                "forbidden", f"{holder} cannot be used for {self.method} {self.path}.", advice=advice
            )

    def run(self, context: Context, values: Any) -> Out:
        """Checks the caller, then the input, which is plain JSON values."""
        self.authorize(context.actor)
        return self.function(context, checked(values, self.input))

    def __call__(self, context: Context, value: In) -> Out:
        return self.run(context, msgspec.to_builtins(value))


def operation(
    method: str,
    path: str,
    roles: tuple[Role, ...],
    status: int = 200,
    *,
    effect: Effect = "loosens",
    outbound: bool = False,
) -> Callable[[Callable[[Context, In], Out]], Operation[In, Out]]:
    return lambda function: Operation(function, method, path, roles, status, effect, outbound)


def checked(values: Any, shape: type[In]) -> In:
    try:
        return msgspec.convert(values, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise _bad_field(str(error)) from None


def not_found(what: str, name: str) -> BrakeError:
    return BrakeError("not_found", f"There is no {what} {printable(name, 140)}.")


def _bad_field(message: str) -> BrakeError:
    """msgspec words it as "Expected `int`, got `str` - at `$.day.hard`"."""
    problem, _, place = printable(message).partition(" - at `$")
    named = re.search(r"field `(.*)`", problem)
    field = ".".join(filter(None, [place.strip(".`"), named and named[1]]))
    return invalid_input(problem, field or "body")
