"""`brake init` and `brake tokens`."""

import json
from typing import Literal

import click

from brake.admin import tokens as operations
from brake.admin.client import cli_actor, open_ledger, saved_token
from brake.admin.operation import ById, Context
from brake.admin.paging import Paged
from brake.admin.tokens import TokenRequest
from brake.agents.reading import read_settings
from brake.cli.access import program, refuse_inside_session, run
from brake.cli.options import DURATION, from_now, json_flag
from brake.cli.output import print_json, print_table, say, when
from brake.core import paths


@click.command()
@json_flag
def init(as_json: bool) -> None:
    """Make and save the admin token, for a server's admin API.

    Sessions and commands on this machine's own ledger do not need it.
    """
    refuse_inside_session()
    token = _admin_token()
    if as_json:
        return print_json({"adminToken": token})
    say(f"Admin token: {token}")
    say(f"It is saved in {paths.token_file()}. An agent that can read that file can lift its own caps.")


def _admin_token() -> str:
    """The saved token if this ledger knows it, else a new one."""
    path = paths.settings_file(program())
    store, settings = open_ledger(path, tolerant=True)
    token = saved_token()
    with store.read() as tx:
        if operations.holder(tx, token):
            return token
    saved = read_settings(str(paths.token_file()))
    token = operations.create_token(
        Context(store, cli_actor(), path, settings, {}), TokenRequest("admin", "init")
    ).token
    paths.write_private(paths.token_file(), json.dumps(saved | {"adminToken": token}, indent=2) + "\n")
    return token


@click.group()
def tokens() -> None:
    """Make, list and revoke tokens for the admin API."""


@tokens.command()
@click.option("--role", type=click.Choice(["admin", "viewer"]), required=True, help="A viewer can only read.")
@click.option("--name", help="What it is for.")
@click.option("--expires", type=DURATION, help="How long it lasts.")
@json_flag
def create(role: Literal["admin", "viewer"], name: str | None, expires: int | None, as_json: bool) -> None:
    """Make a token. It is shown this once."""
    made = run(operations.create_token, TokenRequest(role, name, from_now(expires)))
    print_json(made) if as_json else say(f"Made {made.id}. Its token is shown this once: {made.token}")


@tokens.command("list")
@json_flag
def list_(as_json: bool) -> None:
    """List the tokens."""
    found = run(operations.list_tokens, Paged(100_000))
    rows = (
        (each.id, each.name, each.role, when(each.created_at), when(each.expires_at)) for each in found.items
    )
    print_json(found) if as_json else print_table(("Id", "Name", "Role", "Created", "Expires"), rows)


@tokens.command()
@click.argument("token_id", metavar="ID")
@json_flag
def revoke(token_id: str, as_json: bool) -> None:
    """Revoke a token."""
    revoked = run(operations.revoke_token, ById(token_id))
    print_json(revoked) if as_json else say(f"Revoked {revoked.id}.")
