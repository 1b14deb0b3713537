"""Tells Brake's wrappers on a PATH from the agents behind them."""

import os
import shutil
from collections.abc import Mapping, MutableMapping
from typing import NamedTuple

# This file marks a folder of wrappers, so one that was made under another BRAKE_HOME is known too.
MARK = ".brake-wrappers"


class Found(NamedTuple):
    program: str | None
    """The agent itself, if it is installed."""
    wrapper: str | None
    """Its wrapper, if that is anywhere on PATH."""
    enabled: bool
    """Whether the wrapper comes first, so that the plain command starts a session."""


def find(name: str, env: Mapping[str, str]) -> Found:
    folders = os.get_exec_path(env)
    wrapper = shutil.which(name, path=os.pathsep.join(filter(_holds_wrappers, folders)))
    program = shutil.which(name, path=_without_wrappers(folders))
    first = shutil.which(name, path=os.pathsep.join(folders))
    return Found(program, wrapper, wrapper is not None and first == wrapper)


def drop_wrappers(env: MutableMapping[str, str]) -> None:
    """Takes the wrappers off PATH. A session has shims of its own, and the two would call each other."""
    if "PATH" in env:
        env["PATH"] = _without_wrappers(os.get_exec_path(env))


def _without_wrappers(folders: list[str]) -> str:
    return os.pathsep.join(folder for folder in folders if not _holds_wrappers(folder))


def _holds_wrappers(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, MARK))
