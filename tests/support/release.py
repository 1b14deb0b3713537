"""The last release, from this repository's history, run on the packages that are installed here."""

import copy
import subprocess
import sys
from pathlib import Path

import pytest

COMMIT = "a5b8b60"
FORMAT = 1


def unpack(folder):
    """Returns the folder that has the release's `brake` package."""
    archive = subprocess.run(
        ["git", "archive", COMMIT, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs a git clone that has {COMMIT}: git fetch --unshallow")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder / "src"


def installed_beside(brake, source):
    """The release, with the same home folder and ledger as `brake`."""
    older = copy.copy(brake)
    older.env = brake.env | {"PYTHONPATH": str(source)}
    older.argv = lambda *args: [sys.executable, "-m", "brake", *map(str, args)]
    return older
