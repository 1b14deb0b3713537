"""`brake custom-apis`."""

from typing import Any, BinaryIO

import click

from brake.admin import custom_apis as operations
from brake.admin.operation import ById, Nothing
from brake.cli.access import refuse_inside_session, run
from brake.cli.options import json_flag
from brake.cli.output import print_json, print_table, say
from brake.core.errors import invalid_input
from brake.core.text import command, printable
from brake.policy.settings import file
from brake.providers.apis.definition import CustomApi, NoAuth, PerRequest, Reported

_file = click.argument("source", metavar="FILE", type=click.File("rb"))
_id = click.argument("api_id", metavar="ID")


@click.group("custom-apis")
def custom_apis() -> None:
    """Put any other paid API under the caps.

    \b
    A definition is a JSON file:
      {"id": "acme", "origin": "https://api.acme.example",
       "auth": {"type": "header", "name": "Authorization", "valuePrefix": "Bearer "},
       "routes": [{"method": "GET", "path": "/v1/items/*",
                   "pricing": {"model": "perRequest", "usd": 0.002}}]}
    """


@custom_apis.command()
@_file
@json_flag
def add(source: BinaryIO, as_json: bool) -> None:
    """Add the API that FILE defines. `-` is standard input."""
    refuse_inside_session()
    api = run(operations.add_custom_api, _read(source))
    _print(api, as_json)
    if not as_json and not isinstance(api.auth, NoAuth):
        say(f"Store its key with: {command('credentials', 'add', api.id)}")


@custom_apis.command()
@_id
@_file
@json_flag
def update(api_id: str, source: BinaryIO, as_json: bool) -> None:
    """Replace an API's definition with FILE."""
    refuse_inside_session()
    values = _read(source)
    if values.setdefault("id", api_id) != api_id:
        raise invalid_input(f"the file defines another API than {printable(api_id, 140)}", "id")
    _print(run(operations.update_custom_api, values), as_json)


@custom_apis.command()
@_id
@json_flag
def show(api_id: str, as_json: bool) -> None:
    """Show an API's routes. With --json, a definition that `update` takes."""
    _print(run(operations.show_custom_api, ById(api_id)), as_json)


@custom_apis.command("list")
@json_flag
def list_(as_json: bool) -> None:
    """List the custom APIs."""
    found = run(operations.list_custom_apis, Nothing())
    rows = ((api.id, api.name or None, api.origin, api.proxy_path, len(api.routes)) for api in found.items)
    print_json(found) if as_json else print_table(("Id", "Name", "Origin", "Served at", "Routes"), rows)


@custom_apis.command()
@_id
@json_flag
def delete(api_id: str, as_json: bool) -> None:
    """Delete an API. What it spent stays in the ledger."""
    deleted = run(operations.delete_custom_api, ById(api_id))
    print_json(deleted) if as_json else say(f"Deleted {deleted.id}.")


def _read(source: BinaryIO) -> Any:
    """Plain JSON values, which the operation checks."""
    try:
        return file.decode(source.read(file.MAX_BYTES + 1))
    except ValueError as error:
        raise invalid_input(printable(f"{source.name}: {error}")) from None


def _print(api: CustomApi, as_json: bool) -> None:
    if as_json:
        return print_json(api)
    say(f"{api.proxy_path} goes to {api.origin}")
    rows = ((route.method, route.path, route.sku or None, _price(route.pricing)) for route in api.routes)
    print_table(("Method", "Path", "SKU", "Price"), rows)


def _price(pricing: PerRequest | Reported) -> str:
    if isinstance(pricing, PerRequest):
        return f"${pricing.usd} a request"
    place = pricing.header or pricing.json_path
    return f"${pricing.usd_per_unit} a unit in {place}, holding {pricing.max_per_request} units"
