"""`brake start`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from brake.admin.client import cli_actor
from brake.admin.status import StatusQuery, status
from brake.cli.access import program, refuse_inside_session
from brake.cli.output import print_json, say
from brake.cli.status import print_caps
from brake.core import open_files, paths, start_up
from brake.core.errors import invalid_input
from brake.core.http_client import DEFAULT_PORTS
from brake.core.money import parse_usd
from brake.ledger.messages import resume_command

if TYPE_CHECKING:
    from brake.server.standing import Options, Standing

_PORT = click.IntRange(0, 65535)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OVERRIDES = ("BRAKE_DAILY_CAP_USD", "RELAYPLANE_DAILY_CAP_USD")


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Beyond loopback, every caller needs a key.",
)
@click.option(
    "--port", type=_PORT, help="The proxy's port; 0 picks a free one.  [default: 8080; relayplane: 4100]"
)
@click.option(
    "--api-port",
    type=_PORT,
    help="The port of the admin API and the dashboard.  [default: 8081; relayplane: the proxy's]",
)
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain, to serve HTTPS on both ports.")
@click.option("--tls-key", type=_FILE, help="Its private key.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The format of the line that is logged for each call.",
)
@click.option("--json", "as_json", is_flag=True, help="Short for --log-format json.")
@click.option(
    "--drain-sec",
    type=click.IntRange(0),
    default=25,
    show_default=True,
    help="How long running calls get after SIGTERM or SIGHUP.",
)
def start(
    host: str,
    port: int | None,
    api_port: int | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    log_format: str,
    as_json: bool,
    drain_sec: int,
) -> None:
    """Run the proxy, the admin API and the dashboard."""
    start_up.import_aiohttp()
    from brake.server.standing import Options

    refuse_inside_session()
    if (tls_cert is None) != (tls_key is None):
        raise click.UsageError("--tls-cert and --tls-key go together.")
    usual_port, usual_api_port = usual_ports()
    port = usual_port if port is None else port
    api_port = usual_api_port if api_port is None else api_port
    as_json = as_json or log_format == "json"
    options = Options(
        paths.settings_file(program()),
        host,
        port,
        None if port and api_port == port else api_port,
        as_json,
        (tls_cert, tls_key) if tls_cert and tls_key else None,
        daily_override(),
        drain_sec,
    )
    run(options, _announce_json if as_json else _announce)


def run(options: "Options", announce: Callable[["Standing"], None]) -> None:
    import uvloop

    from brake.server.standing import serve

    open_files.raise_limit()
    uvloop.run(serve(options, announce))


def usual_ports() -> tuple[int, int | None]:
    """The proxy's and the admin API's."""
    port, api_port = DEFAULT_PORTS[program()]
    return port, None if api_port == port else api_port


def daily_override() -> int | None:
    amounts = []
    for name in _OVERRIDES:
        if os.environ.get(name, "").strip():
            try:
                amounts.append(parse_usd(os.environ[name]))
            except ValueError as error:
                raise invalid_input(str(error), name) from None
    return min(amounts, default=None)


def _announce_json(server: "Standing") -> None:
    state = status(server.node.context(cli_actor()), StatusQuery())
    addresses = {"proxyUrl": server.proxy_url, "apiUrl": server.api_url}
    print_json({"event": "listening", **addresses, "scopes": state.scopes, "killed": state.killed})


def _announce(server: "Standing") -> None:
    state = status(server.node.context(cli_actor()), StatusQuery())
    say(f"Proxy:                   {server.proxy_url}")
    say(f"Dashboard and admin API: {server.api_url}")
    say("")
    print_caps(state.scopes)
    for target in state.killed:
        say(f"KILLED: {target}. Lift it with: {resume_command(target)}")
    say("")
    if server.node.proxy.is_open():
        say("Point a client at it. The client keeps its own key or login:")
    else:
        say("Point a client at it, with a key from `brake keys create` as its API key:")
    say(f"  export ANTHROPIC_BASE_URL={server.proxy_url}/anthropic")
    say(f"  export OPENAI_BASE_URL={server.proxy_url}/openai/v1")
    say(f"  export GOOGLE_GEMINI_BASE_URL={server.proxy_url}/gemini")
    if not server.node.proxy.on_loopback and not server.proxy_url.startswith("https"):
        say(
            "brake: warning: other machines can reach this server, and it has no TLS. See --tls-cert.",
            err=True,
        )
    say("")
