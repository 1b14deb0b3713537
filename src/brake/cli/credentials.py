"""`brake credentials`."""

import click

from brake.admin import credentials as operations
from brake.admin.credentials import CredentialRequest
from brake.admin.operation import ById, Nothing
from brake.cli.access import refuse_inside_session, run
from brake.cli.options import json_flag, read_secret
from brake.cli.output import print_json, print_table, say, when


@click.group()
def credentials() -> None:
    """Store providers' real keys, encrypted, for Brake to lend to keyed callers."""


@credentials.command()
@click.argument("provider")
@click.option("--name", help="To tell it from the provider's others.")
@json_flag
def add(provider: str, name: str | None, as_json: bool) -> None:
    """Store a key, read from a prompt or from standard input."""
    refuse_inside_session()
    secret = read_secret("The provider's key")
    added = run(operations.add_credential, CredentialRequest(provider, secret, name))
    print_json(added) if as_json else say(f"Stored {added.id} for {added.provider}.")


@credentials.command("list")
@json_flag
def list_(as_json: bool) -> None:
    """List the stored credentials."""
    found = run(operations.list_credentials, Nothing())
    rows = (
        (each.id, each.provider, each.name, f"...{each.hint}", when(each.created_at)) for each in found.items
    )
    print_json(found) if as_json else print_table(("Id", "Provider", "Name", "Ends in", "Stored"), rows)


@credentials.command("rm")
@click.argument("credential_id", metavar="ID")
@json_flag
def remove(credential_id: str, as_json: bool) -> None:
    """Remove a stored credential."""
    removed = run(operations.remove_credential, ById(credential_id))
    print_json(removed) if as_json else say(f"Removed {removed.id}.")
