"""`brake call`."""

import re
from codecs import BOM_UTF8
from os import fsencode
from urllib.parse import unquote

import click
import msgspec

from brake.cli.capped import pretty_flag, send
from brake.providers.builtin import BUILT_IN

_MOST_BYTES = 64 * 1024 * 1024
_PREFIX = re.compile(r"(?:custom/)?[A-Za-z0-9][A-Za-z0-9_.-]*")
_HEADER = re.compile(r"\s*([\w.-]+)\s*:\s*(.*?)\s*", re.ASCII)
_OWN_HEADERS = ("x-brake-", "host", "content-length", "transfer-encoding")
_PAID_APIS = ", ".join(each.prefix for each in BUILT_IN if not each.is_model_api)
_HELP = f"""Call any priced route, within the budget of BRAKE_KEY. Prints JSON with the cost.

PROVIDER is {_PAID_APIS}, custom/ID or a model provider. PATH is the provider's own.

\b
brake call tavily POST /extract -d '{{"urls": ["https://example.com"]}}'
"""


@click.command(help=_HELP)
@click.argument("provider")
@click.argument(
    "method",
    metavar="METHOD",
    type=click.Choice(["GET", "POST", "PUT", "PATCH", "DELETE"], case_sensitive=False),
)
@click.argument("path")
@click.option("-d", "--data", metavar="JSON|@FILE", help="The body. @- reads standard input.")
@click.option("-H", "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="May be repeated.")
@click.option("-q", "--query", metavar="NAME=VALUE", multiple=True, help="May be repeated.")
@pretty_flag
def call(
    provider: str,
    method: str,
    path: str,
    data: str | None,
    headers: tuple[str, ...],
    query: tuple[str, ...],
    pretty: bool,
) -> None:
    if not _PREFIX.fullmatch(provider := provider.strip("/")):
        raise click.BadParameter("give a prefix such as tavily or custom/ID.", param_hint="PROVIDER")
    path = "/" + path.removeprefix("/")
    if re.search(r"/\.\.?(?:/|$)|//|\\", unquote(path.partition("?")[0])):
        raise click.BadParameter(
            "give a path such as /search, with no host or dot segment.", param_hint="PATH"
        )
    named = _headers(headers)
    body = None if data is None else _body(data, "json" in named.get("content-type", "json"))
    send(method, f"/{provider}{path}", query=_query(query), headers=named, body=body, pretty=pretty)


def _headers(lines: tuple[str, ...]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in lines:
        if not (found := _HEADER.fullmatch(line)):
            raise click.BadParameter("write it as 'Name: value', on one line.", param_hint="--header")
        name, value = found[1].lower(), found[2]
        if not name.startswith(_OWN_HEADERS):
            headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers


def _query(pairs: tuple[str, ...]) -> list[tuple[str, str]]:
    split = [pair.partition("=") for pair in pairs]
    if not all(name and equals for name, equals, _ in split):
        raise click.BadParameter("write it as name=value.", param_hint="--query")
    return [(name, value) for name, _, value in split]


def _body(data: str, is_json: bool) -> bytes:
    body = fsencode(data)
    if data.startswith("@"):
        body = click.File("rb")(data[1:], ctx=click.get_current_context()).read(_MOST_BYTES + 1)
    if len(body) > _MOST_BYTES:
        raise click.BadParameter(f"it is over the limit of {_MOST_BYTES >> 20} MB.", param_hint="--data")
    if is_json:
        body = body.removeprefix(BOM_UTF8)
        try:
            msgspec.json.decode(body.decode(), type=msgspec.Raw)
        except (ValueError, RecursionError) as error:
            problem = f"it is not JSON in UTF-8 ({error}). For another format, give its Content-Type with -H."
            raise click.BadParameter(problem, param_hint="--data") from None
    return body
