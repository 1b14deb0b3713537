"""`brake keys`."""

import click

from brake.admin import keys as operations
from brake.admin.keys import KeyRequest, KeyView
from brake.admin.operation import ById
from brake.admin.paging import Paged
from brake.admin.status import StatusQuery, status
from brake.cli.access import run
from brake.cli.options import DOLLARS, DURATION, from_now, json_flag
from brake.cli.output import print_json, print_table, say, when
from brake.cli.status import print_caps
from brake.core.scopes import KEY, Scope


@click.group()
def keys() -> None:
    """Make, list and revoke virtual keys, which callers use in place of providers' keys."""


@keys.command()
@click.option("--name", required=True, help="What it is for.")
@click.option(
    "--user",
    metavar="NAME",
    help="The person whose key it is. It counts against user:NAME, and can read that person's reports.",
)
@click.option("--agent", metavar="NAME", help="Its calls, and all its sessions, count against agent:NAME.")
@click.option(
    "--can-mint-sessions", is_flag=True, help="Let it start sessions, as the BRAKE_KEY of `brake session`."
)
@click.option("--expires", type=DURATION, help="How long it lasts, as in 30d.")
@click.option("--day", type=DOLLARS, help="Its daily cap.")
@click.option("--week", type=DOLLARS, help="Its weekly cap.")
@click.option("--month", type=DOLLARS, help="Its monthly cap.")
@click.option("--total", type=DOLLARS, help="Its cap for all time.")
@click.option(
    "--credential", multiple=True, metavar="PROVIDER=ID", help="A stored credential to use. Repeatable."
)
@json_flag
def create(
    name: str,
    user: str | None,
    agent: str | None,
    can_mint_sessions: bool,
    expires: int | None,
    day: int | None,
    week: int | None,
    month: int | None,
    total: int | None,
    credential: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a key. Its token is shown this once."""
    if not all("=" in pair for pair in credential):
        raise click.BadParameter("write it as PROVIDER=ID", param_hint="--credential")
    chosen = dict(pair.split("=", 1) for pair in credential)
    key = run(
        operations.create_key,
        KeyRequest(name, agent, can_mint_sessions, from_now(expires), chosen, day, month, total, week, user),
    )
    print_json(key) if as_json else say(f"Made {key.id}. Its token is shown this once: {key.token}")
    for warning in key.warnings:
        say(f"brake: warning: {warning}", err=True)


@keys.command("list")
@json_flag
def list_(as_json: bool) -> None:
    """List the keys, without those of sessions."""
    found = run(operations.list_keys, Paged(100_000))
    print_json(found) if as_json else _print_keys(found.items)


@keys.command()
@click.argument("key_id", metavar="ID")
@json_flag
def show(key_id: str, as_json: bool) -> None:
    """Show a key and its caps."""
    key = run(operations.show_key, ById(key_id))
    if as_json:
        return print_json(key)
    _print_keys([key])
    if caps := run(status, StatusQuery([Scope(KEY, key.id).text])).scopes:
        print_caps(caps)


@keys.command()
@click.argument("key_id", metavar="ID")
@json_flag
def revoke(key_id: str, as_json: bool) -> None:
    """Revoke a key and its sessions, for good."""
    key = run(operations.revoke_key, ById(key_id))
    print_json(key) if as_json else say(f"Revoked {key.id}.")


def _print_keys(found: list[KeyView]) -> None:
    print_table(
        ("Id", "Name", "User", "Token", "Status", "Agent", "Mints", "Expires"),
        (
            (
                *(key.id, key.name, key.user, f"{key.prefix}...", key.status, key.config.agent_id),
                *("yes" if key.config.can_mint_sessions else "no", when(key.expires_at)),
            )
            for key in found
        ),
    )
