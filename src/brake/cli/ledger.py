"""`brake verify` and `brake backup`."""

import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import click

from brake.admin import verify as operations
from brake.admin.operation import Nothing
from brake.cli.access import refuse_inside_session, run
from brake.cli.options import json_flag
from brake.cli.output import print_json, say
from brake.core import paths
from brake.core.errors import BrakeError, invalid_input
from brake.core.windows import iso, now_ms
from brake.ledger.stores.sqlite import SqliteStore


@click.command()
@json_flag
def verify(as_json: bool) -> None:
    """Check every counter against the call rows. Exits 1 if one is wrong."""
    result = run(operations.verify, Nothing())
    if as_json:
        print_json(result)
    else:
        for problem in result.problems:
            say(problem)
        counts = f"{result.calls:,} calls, {result.counters:,} counters and {result.holds:,} holds"
        say(f"Checked {counts}: {'all agree' if result.ok else 'they do NOT all agree'}.")
    if not result.ok:
        sys.exit(1)


@click.command()
@click.argument("destination", type=click.Path(path_type=Path))
@json_flag
def backup(destination: Path, as_json: bool) -> None:
    """Copy the SQLite ledger, even while it is in use, to a new file or into a folder."""
    refuse_inside_session()
    if os.environ.get("BRAKE_DATABASE_URL"):
        raise invalid_input("This ledger is in PostgreSQL. Back it up with pg_dump.")
    if os.environ.get("BRAKE_API_URL"):
        raise invalid_input("BRAKE_API_URL is set. Run this on the server's machine, without it.")
    if not paths.ledger_file().exists():
        raise BrakeError("not_found", f"There is no ledger at {paths.ledger_file()}.")
    destination = destination.expanduser()
    if destination.is_dir():
        destination /= f"ledger-{iso(now_ms())[:19].replace(':', '')}Z.db"
    if destination.exists():
        raise invalid_input(f"{destination} exists already.")
    if not destination.parent.is_dir():
        raise invalid_input(f"There is no folder {destination.parent}.")
    # Under another name until it is whole, so that a copy which was cut short never passes for a backup.
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".brake-backup-") as folder:
        draft = Path(folder) / "ledger.db"
        draft.touch(mode=0o600)
        with closing(SqliteStore(paths.ledger_file(), migrate=False)) as store:
            store.backup(draft)
        draft.replace(destination)
    if as_json:
        print_json({"path": str(destination.absolute()), "bytes": destination.stat().st_size})
    else:
        say(f"Copied the ledger to {destination}.")
