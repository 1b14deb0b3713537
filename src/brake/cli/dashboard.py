"""`brake dashboard`."""

import os
import socket
import sys
import threading
import webbrowser
from typing import TYPE_CHECKING

import click

from brake.admin.client import Client, Local
from brake.admin.operation import Nothing
from brake.admin.tokens import TICKET_LIFE, create_ticket
from brake.cli import access, start
from brake.cli.output import say
from brake.core import paths, start_up
from brake.core.errors import BrakeError
from brake.core.http_client import is_brake
from brake.core.windows import MINUTE
from brake.ledger.owners import owners

if TYPE_CHECKING:
    from brake.server.standing import Standing


@click.command()
@click.option("--no-browser", is_flag=True, help="Print the sign-in link, and open nothing.")
def dashboard(no_browser: bool) -> None:
    """Open the dashboard, signed in. If no server is running, this runs one until Ctrl-C."""
    access.refuse_inside_session()
    client = access.client()
    if url := _server(client):
        return _show(url, client, no_browser)

    start_up.import_aiohttp()
    from brake.server.standing import Options

    def announce(server: "Standing") -> None:
        say(f"No server was running, so this is one until Ctrl-C. Its proxy is at {server.proxy_url}")
        # In a thread, as starting a browser may not return until the browser is closed.
        threading.Thread(target=_show, args=(server.api_url, client, no_browser), daemon=True).start()

    port, api_port = start.usual_ports()
    settings = paths.settings_file(access.program())
    ports = (_if_free(port), api_port and _if_free(api_port))
    options = Options(settings, "127.0.0.1", *ports, daily_override=start.daily_override(), temporary=True)
    start.run(options, announce)


def _server(client: Client) -> str | None:
    if not isinstance(client, Local):
        return os.environ["BRAKE_API_URL"].strip().rstrip("/")
    store = client.context.store
    with store.read() as tx:
        urls = [info.api_url for info in owners(tx).values() if info.api_url]
    # A ledger that other machines share lists their servers too, under addresses that only they can reach.
    return next((url for url in urls if store.local or is_brake(url)), None)


def _if_free(port: int) -> int:
    """`port`, or 0 for any free one if it is taken. The sign-in link has the port, so any will do."""
    try:
        with socket.create_server(("127.0.0.1", port)):
            return port
    except OSError:
        return 0


def _show(url: str, client: Client, no_browser: bool) -> None:
    say(f"Dashboard: {url}/")
    try:
        link = f"{url}/#ticket={client.call(create_ticket, Nothing()).token}"
    except BrakeError as error:
        if error.kind not in ("unauthorized", "forbidden"):
            raise
        say("There is no admin token here, so the page will not be signed in.")
        link = f"{url}/"
    # With no display, `webbrowser` would start a text browser, which would run no script.
    graphical = sys.platform == "darwin" or any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    )
    if (no_browser or not graphical or not webbrowser.open(link)) and "#" in link:
        say(f"Open this link to sign in. It works once, within {TICKET_LIFE // MINUTE} minutes: {link}")
