"""Admin and viewer tokens. Only a token's digest is stored."""

from datetime import datetime
from typing import Literal, cast

from brake.admin.operation import (
    ADMIN,
    Actor,
    ById,
    Context,
    Deleted,
    Input,
    Label,
    Nothing,
    Output,
    Role,
    not_found,
    operation,
)
from brake.admin.paging import Paged
from brake.admin.times import expiry, optional_time
from brake.core import ids
from brake.core.errors import BrakeError
from brake.core.text import printable
from brake.core.windows import HOUR, MINUTE, iso
from brake.ledger.queries import tokens
from brake.ledger.store import Tx

TICKET_LIFE = 5 * MINUTE
SIGN_IN_LIFE = 12 * HOUR
_DASHBOARD = "brake dashboard"


class TokenRequest(Input):
    role: Literal["admin", "viewer"]
    name: Label | None = None
    expires_at: datetime | None = None


class TokenView(Output):
    id: str
    name: str
    role: str
    created_at: str
    expires_at: str | None


class NewToken(TokenView):
    token: str


class Tokens(Output):
    items: list[TokenView]
    next_cursor: str | None


def holder(tx: Tx, token: str) -> Actor | None:
    found = tokens.by_secret(tx, token)
    return Actor(found.id, cast(Role, found.role)) if found else None


@operation("POST", "/v1/tokens", ADMIN, status=201)
def create_token(context: Context, asked: TokenRequest) -> NewToken:
    """Makes a token, which is shown this once. A viewer can only read."""
    token_id = ids.new_id("tok")
    with context.change("token.create", token_id, asked) as tx:
        name = printable(asked.name or asked.role)
        return _issue(tx, token_id, name, asked.role, expiry(asked.expires_at, tx.now))


@operation("POST", "/v1/tickets", ADMIN, status=201)
def create_ticket(context: Context, _: Nothing) -> NewToken:
    """Makes a ticket for the dashboard's sign-in link. It works once, for five minutes, to be redeemed."""
    token_id = ids.new_id("tok")
    with context.change("ticket.create", token_id) as tx:
        tokens.remove_expired(tx, _DASHBOARD)
        return _issue(tx, token_id, _DASHBOARD, "ticket", tx.now + TICKET_LIFE)


@operation("POST", "/v1/tickets/redeem", ("ticket",), status=201)
def redeem_ticket(context: Context, _: Nothing) -> NewToken:
    """Trades the ticket, sent as the bearer token, for an admin token of twelve hours."""
    token_id = ids.new_id("tok")
    with context.change("ticket.redeem", token_id) as tx:
        if not tokens.remove(tx, context.actor.name):
            raise BrakeError("unauthorized", "The ticket has been used.")
        return _issue(tx, token_id, _DASHBOARD, "admin", tx.now + SIGN_IN_LIFE)


def end_sign_in(context: Context) -> bool:
    """Revokes the caller's token if a ticket made it. Any other is also in use outside the dashboard."""
    with context.store.read() as tx:
        if tokens.name_of(tx, context.actor.name) != _DASHBOARD:
            return False
    with context.change("token.revoke", context.actor.name) as tx:
        tokens.remove(tx, context.actor.name)
    return True


@operation("GET", "/v1/tokens", ADMIN, effect="reads")
def list_tokens(context: Context, query: Paged) -> Tokens:
    """The tokens, newest first."""
    with context.store.read() as tx:
        rows, cursor = tokens.newest(tx, query)
    return Tokens(
        [TokenView(id_, name, role, iso(at), optional_time(ends)) for id_, name, role, at, ends in rows],
        cursor,
    )


@operation("DELETE", "/v1/tokens/{id}", ADMIN)
def revoke_token(context: Context, asked: ById) -> Deleted:
    """Revokes a token."""
    with context.change("token.revoke", asked.id) as tx:
        if not tokens.remove(tx, asked.id):
            raise not_found("token", asked.id)
    return Deleted(asked.id)


def _issue(tx: Tx, token_id: str, name: str, role: str, ends: int) -> NewToken:
    token = ids.new_secret(ids.TOKEN_PREFIX)
    tokens.add(tx, tokens.Token(token_id, name, role, tx.now, ends), token)
    return NewToken(token_id, name, role, iso(tx.now), optional_time(ends), token)
