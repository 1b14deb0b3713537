"""`brake enable` and `brake disable`, and the command that their wrappers run."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from brake.agents.registry import PROFILES
from brake.cli import run_reporting
from brake.core.errors import STOPS, BrakeError
from brake.session.always_on import blocks, launch, lookup, standing, startup_files, wrappers

_AGENTS = [profile.name for profile in PROFILES]
_IDE_SETTINGS = {"claude": "claudeCode.claudeProcessWrapper", "codex": "chatgpt.cliExecutable"}
_NOT_INSTALLED = 127


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(_AGENTS), metavar="[AGENT]...")
def enable(agents: tuple[str, ...]) -> None:
    """Start claude, codex, gemini and opencode in a session, always.

    \b
      brake enable
      brake enable claude codex

    It adds a block to the startup files of bash, zsh and fish, which new shells read. The budget and the
    other defaults come from `session` in the settings.
    """
    from brake.cli.access import program, refuse_inside_session

    refuse_inside_session()
    files = startup_files.in_use(os.environ)
    names = [name for name in _AGENTS if name in {*(agents or _AGENTS), *wrappers.installed()}]
    folder = wrappers.folder()
    written = wrappers.install(names, program())
    wrappers.record_files(files)
    if written:
        click.echo(f"Wrote wrappers for {', '.join(path.name for path in written)} in {folder}")

    def body(path: Path) -> str:
        return (blocks.fish if startup_files.is_fish(path) else blocks.posix)(folder, names)

    def by_hand(path: Path) -> str:
        return f"Add this at its end yourself:\n\n{os.fsdecode(startup_files.block(body(path)))}"

    changed, problems = _edit(files, lambda path: startup_files.add(path, body(path)), by_hand)
    for path in changed:
        click.echo(f"Put Brake's block at the end of {path}")
    if not files:
        problems.append(f"found no bash, zsh or fish. Put {folder} first on your shell's PATH yourself.")
    problems += filter(
        None, (startup_files.syntax_problem(path, os.environ) for path in files if path.is_file())
    )
    problems += filter(None, (standing.detour(name, os.environ) for name in names))
    if not problems:
        opening = "In" if written or changed else "Nothing changed. In"
        click.echo(f"{opening} a new shell, these start in a session: {', '.join(names)}.")
        click.echo("Set the budget with `session.budgetUsd` in the settings. `brake disable` undoes this.")
    _print_ide_settings(names)
    _exit_on(problems, "not every shell is capped. Run `brake enable` again when that is put right.")


@click.command()
def disable() -> None:
    """Undo `brake enable`, and restore the shells' startup files."""
    from brake.cli.access import refuse_inside_session

    refuse_inside_session()
    settings = _ide_settings(wrappers.installed())
    files = [*wrappers.recorded_files(), *startup_files.in_use(os.environ), *startup_files.usual(os.environ)]
    changed, problems = _edit(files, startup_files.remove, lambda path: "Delete Brake's block yourself.")
    for path in changed:
        click.echo(f"Removed Brake's block from {path}")
    # A block that is left still needs its wrappers.
    _exit_on(problems, "the wrappers were kept. Run `brake disable` again when that is put right.")
    if removed := wrappers.remove():
        click.echo(f"Removed the wrappers in {wrappers.folder()}")
    if not (changed or removed):
        click.echo("Nothing changed: `brake enable` was not in force.")
        return
    click.echo("Open a new shell. In it, the agents start with no cap.")
    if settings:
        click.echo(f"If you set {' or '.join(settings)} in an IDE, remove that too.")


def wrapped(program: str) -> None:
    """A wrapper's main. Its arguments are `session -- AGENT ARGS…`. Wrappers on users' disks import this."""
    run_reporting(lambda: _start(program, sys.argv[3], sys.argv[4:]))


def _start(program: str, name: str, args: list[str]) -> None:
    lookup.drop_wrappers(os.environ)
    argv = launch.command(name, args, os.environ)
    if argv is None:
        click.echo(f"brake: {name} is not installed: only Brake's wrapper for it is on PATH.", err=True)
        sys.exit(_NOT_INSTALLED)
    if not launch.needs_session(name, argv[1:], os.environ):
        launch.become(argv)
    from brake.cli import root

    try:
        root(launch.session_arguments(argv, program), prog_name=program, obj=program)
    except (BrakeError, OSError) as problem:
        # A STOP may be read by an agent, which must not be shown a way around it.
        if not (isinstance(problem, BrakeError) and problem.kind in {*STOPS, "inside_session"}):
            problem.add_note(f"{name} was not started. To run it with no cap: {shlex.quote(argv[0])}")
        raise


def _edit(
    files: Iterable[Path], change: Callable[[Path], bool], by_hand: Callable[[Path], str]
) -> tuple[list[Path], list[str]]:
    """The files that changed, and the problems. One bad file does not keep the others from being done."""
    changed, problems = [], []
    for path in dict.fromkeys(files):
        try:
            if change(path):
                changed.append(path)
        except BrakeError as error:
            problems.append(f"{error.cause} {error.advice}")
        except OSError as problem:
            problems.append(f"cannot change {path}: {problem.strerror}. {by_hand(path)}")
    return changed, problems


def _ide_settings(names: list[str]) -> dict[str, str]:
    return {key: str(wrappers.folder() / name) for name, key in _IDE_SETTINGS.items() if name in names}


def _print_ide_settings(names: list[str]) -> None:
    if settings := _ide_settings(names):
        click.echo("\nIDE extensions start their own copy of an agent. To cap those, add to settings.json:")
        click.echo(",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in settings.items()))
    if others := [name for name in names if name not in _IDE_SETTINGS]:
        click.echo(f"No IDE setting is needed for {' or '.join(others)}, which run in the editor's terminal.")


def _exit_on(problems: list[str], outcome: str) -> None:
    for problem in problems:
        click.echo(f"brake: {problem}", err=True)
    if problems:
        raise BrakeError("failed", outcome)
