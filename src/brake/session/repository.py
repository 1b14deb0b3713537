"""The project and branch of the current folder, from git's files: that needs no git, and is quick."""

import os
from typing import NamedTuple

from brake.agents.reading import top_of_repository
from brake.core.labels import fitted

_BRANCH = "ref: refs/heads/"
_KEPT_IN_A_REFTABLE = ".invalid"


class Place(NamedTuple):
    """Either is empty where there is none: in the root folder, or on a detached head."""

    project: str = ""
    branch: str = ""
    is_repository: bool = False


def here() -> Place:
    try:
        folder = os.getcwd()
    except OSError:
        return Place()
    if not (top := top_of_repository(folder)):
        return Place(fitted(os.path.basename(folder)))
    git_folder = os.path.join(top, ".git")
    if link := _text_of(git_folder).partition("gitdir: ")[2]:
        git_folder = os.path.join(top, link)
    return Place(fitted(_name(top, git_folder)), fitted(_branch(git_folder)), True)


def _name(top: str, git_folder: str) -> str:
    """Only a worktree has a `commondir`. It leads to `shop/.git`, `shop/.bare` or `shop.git`."""
    if not (common := _text_of(os.path.join(git_folder, "commondir"))):
        return os.path.basename(top)
    above, name = os.path.split(os.path.realpath(os.path.join(git_folder, common)))
    return os.path.basename(above) if name.startswith(".") else name.removesuffix(".git")


def _branch(git_folder: str) -> str:
    branch = _text_of(os.path.join(git_folder, "HEAD")).partition(_BRANCH)[2]
    return _ask_git() if branch == _KEPT_IN_A_REFTABLE else branch


def _ask_git() -> str:
    import subprocess

    try:
        asked = subprocess.run(
            ["git", "branch", "--show-current"], capture_output=True, timeout=2, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(asked.stdout)


def _text_of(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(8192)).partition("\0")[0].rstrip("\r\n")
    except OSError:
        return ""
