"""The `brake` and `relayplane` commands. A command's module is imported only when that command runs."""

import os
import sys
from collections.abc import Callable
from importlib import import_module

import click

from brake.core import start_up
from brake.core.errors import BrakeError
from brake.core.text import printable

# A command's name, and its module and function.
COMMANDS = {
    "session": "session:session",
    "enable": "enable:enable",
    "disable": "enable:disable",
    "demo": "demo:demo",
    "start": "start:start",
    "status": "status:status",
    "dashboard": "dashboard:dashboard",
    "maps": "maps:maps",
    "search": "search:search",
    "call": "call:call",
    "cap": "caps:cap",
    "raise": "caps:raise_",
    "kill": "kills:kill",
    "resume": "kills:resume",
    "kills": "kills:kills",
    "sessions": "sessions:sessions",
    "spend": "reports:spend",
    "calls": "reports:calls",
    "reconcile": "reconcile:reconcile",
    "prices": "prices:prices",
    "init": "tokens:init",
    "tokens": "tokens:tokens",
    "keys": "keys:keys",
    "credentials": "credentials:credentials",
    "custom-apis": "custom_apis:custom_apis",
    "org": "org:org",
    "webhooks": "webhooks:webhooks",
    "doctor": "doctor:doctor",
    "verify": "ledger:verify",
    "backup": "ledger:backup",
}
_ALIASES = {"caps": "cap", "unkill": "resume"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (place := COMMANDS.get(_ALIASES.get(cmd_name, cmd_name))) is None:
            return None
        module, _, function = place.partition(":")
        command: click.Command = getattr(import_module(f"brake.cli.{module}"), function)
        return command


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="agent-brake")
def root() -> None:
    """A hard dollar cap and a kill switch for AI agents.

    \b
    Try it:        brake demo
    Cap an agent:  brake session --budget 5 -- claude
    Cap it always: brake enable
    """


def run_reporting(command: Callable[[], object]) -> None:
    """Turns a failure that a user can put right into a message and an exit code."""
    try:
        command()
    except (BrakeError, OSError) as error:
        if isinstance(error, BrakeError):
            message, code = f"{error.cause} {error.advice}".rstrip(), error.exit_code
        else:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            message, code = f"{place}{error.strerror or error}", 1
        for text in (message, *getattr(error, "__notes__", ())):
            lines = (printable(line, 5000) for line in text.split("\n"))  # Some errors hold a list.
            click.echo("brake: " + "\n".join(lines), err=True)
        sys.exit(code)


def _run(program: str) -> None:
    start_up.begin()
    try:
        run_reporting(lambda: root(prog_name=program, obj=program))
    finally:
        start_up.finish()


def brake() -> None:
    _run("brake")


def relayplane() -> None:
    _run("relayplane")
