import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import require_offline
from tests.support.postgres import program

SMALL = ("--minutes", "2", "--cap-cents", "2", "--callers", "64", "--lease-seconds", "5")


def soak(tmp_path, *options):
    require_offline()
    program("postgres")
    result = subprocess.run(
        [sys.executable, "-m", "tests.soak", *SMALL, *map(str, options)],
        cwd=Path(__file__).parents[2],
        env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


@pytest.mark.parametrize(("store", "kinds"), [("sqlite", 7), ("postgres", 9)])
def test_every_promise_survives_every_kind_of_fault(tmp_path, store, kinds):
    code, report = soak(tmp_path, "--store", store, "--calls", 600, "--faults", kinds)
    assert (code, report["broken"]) == (0, {})
    assert len(report["faults"]) == kinds and report["forwarded"] >= 600 and report["fullestCapPercent"] > 50
    assert (len(report["traffic"]), len(report["edits"]), len(report["capsReached"])) == (10, 6, 8)


def test_the_run_fails_without_the_lock(tmp_path):
    code, report = soak(tmp_path, "--store", "postgres", "--calls", 300, "--faults", 0, "--break-lock")
    assert code == 1 and "verify" in report["broken"]


def test_a_run_that_is_cut_short_is_audited_and_does_not_pass(tmp_path):
    code, report = soak(tmp_path, "--calls", 600, "--faults", 7, "--callers", 8, "--minutes", 0.002)
    assert code == 1 and list(report["broken"]) == ["unfinished"]
    assert report["forwarded"] == report["rows"] < 600 and not report["faults"]
