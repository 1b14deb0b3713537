"""Real git repositories, made with none of this machine's git settings."""

import subprocess

from .needs import require

_SETTINGS = ("user.name=Test", "user.email=test@example.com", "protocol.file.allow=always")


def git(folder, *args):
    command = [require("git", "install git"), *(word for each in _SETTINGS for word in ("-c", each)), *args]
    env = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": "/dev/null"}
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def repository(folder, branch):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", branch)
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    return folder
