"""`brake doctor`."""

import sys

import click

from brake.cli.access import program, refuse_inside_session
from brake.cli.options import json_flag
from brake.cli.output import print_json, say
from brake.core.text import counted

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_INDENT = " " * 9


@click.command()
@click.option("--prove", is_flag=True, help="Also send a call under a $0 cap, and show the refusal.")
@json_flag
def doctor(prove: bool, as_json: bool) -> None:
    """Say what is really capped, and how to mend what is not.

    Run it in the project's folder, from the shell that starts the agents. It exits 1 if it finds a problem.
    """
    from brake.doctor.examine import examine

    refuse_inside_session()  # It would give the agent a list of the ways around its cap.
    findings = list(examine(program(), prove))
    problems, warnings = (sum(each.level == level for each in findings) for level in ("problem", "warning"))
    if as_json:
        print_json({"ok": not problems, "findings": findings})
    else:
        for finding in findings:
            label = click.style(finding.level.ljust(len(_INDENT)), _COLOURS[finding.level])
            click.echo(label + finding.message)
            for line in filter(None, (finding.reply, finding.fix and f"Fix: {finding.fix}")):
                say(_INDENT + line)
        say("")
        say(f"{counted(problems, 'problem')}, {counted(warnings, 'warning')}.")
    sys.exit(1 if problems else 0)
