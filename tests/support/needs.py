"""Skips for what a machine may lack. In CI a skip is a failure."""

import os
import shutil

import pytest

OFFLINE = os.environ.get("BRAKE_TEST_OFFLINE") == "1"


def require(program, how_to_install):
    """The path of a program, given by name or by path. Skips the test if it is missing."""
    return shutil.which(program) or pytest.skip(f"{program} is missing: {how_to_install}")


def require_offline():
    if not OFFLINE:
        pytest.skip("needs a loopback-only network namespace: run scripts/test on Linux")
