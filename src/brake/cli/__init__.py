"""The `brake` and `relayplane` commands. A command's module is imported only when that command runs."""

import os
import sys
from importlib import import_module

import click

from brake.core.errors import BrakeError

# A command's name, and its module and function.
COMMANDS = {
    "session": "session:session",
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
    "spend": "reports:spend",
    "calls": "reports:calls",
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
    """


def _run(program: str) -> None:
    try:
        root(prog_name=program, obj=program)
    except BrakeError as error:
        click.echo(f"brake: {error.cause} {error.advice}".rstrip(), err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"brake: {place}{error.strerror or error}")


def brake() -> None:
    _run("brake")


def relayplane() -> None:
    _run("relayplane")
