"""The session that this process was started in, whose Brake is a child session's server."""

import os
from collections.abc import MutableMapping
from pathlib import Path
from typing import NamedTuple

from brake.agents.connection import Connection
from brake.core import paths
from brake.core.errors import BrakeError
from brake.core.session_guard import in_session
from brake.providers.builtin import BUILT_IN
from brake.providers.gateways import CLOUDS


class Parent(NamedTuple):
    session: str
    key: str
    url: str
    api_url: str

    def hand_down(self, environ: MutableMapping[str, str], connection: Connection) -> set[str]:
        """Puts a child's key and address in place of the parent's, and keeps the parent's routes.

        Returns the variables that now hold the child's key, which are no secrets.
        """
        holders = {name for name, value in environ.items() if self.key in value} - {"BRAKE_KEY"}
        for name in environ.keys() - {"BRAKE_KEY"}:
            moved = environ[name].replace(f"{self.url}/", f"{connection.url}/")
            environ[name] = moved.replace(self.key, connection.key)
        for provider in BUILT_IN:
            if holders.intersection(provider.key_variables) and provider.id not in connection.lendable:
                connection.lendable.append(provider.id)
            urls = (environ.get(name, "") for name in provider.base_url_variables)
            own = next((url for url in urls if url.startswith(f"{connection.url}/")), "")
            if own and provider.prefix not in CLOUDS:
                connection.base_urls[provider.prefix] = own
        return holders


def find() -> Parent | None:
    """Raises inside a session whose variables were removed, where a new session would escape its budget."""
    names = ("BRAKE_SESSION", "BRAKE_KEY", "BRAKE_URL", "BRAKE_API_URL")
    session, key, url, api_url = (os.environ.get(name, "").strip() for name in names)
    if session and key and url and api_url:
        return Parent(session, key, url.rstrip("/"), api_url.rstrip("/"))
    if in_session():
        raise BrakeError(
            "inside_session",
            "STOP. A session inside a Brake session counts against it, and so needs its variables "
            f"({', '.join(names)}). Do not retry; ask the user to run it.",
        )
    return None


def room_for_folder() -> Path:
    """Where a session's private folder goes. A sandbox shows only its own session's folder there."""
    usual = paths.data_dir() / "run"
    if usual.is_dir() and not os.access(usual, os.W_OK):
        return next((each.parent for each in usual.glob("*/connection.json")), usual)
    return usual


def drop_shims(env: MutableMapping[str, str]) -> None:
    """Takes the parent's shims off PATH, since they would connect an agent to the parent."""
    folders = os.get_exec_path(env)
    env["PATH"] = os.pathsep.join(folder for folder in folders if not _holds_shims(folder))


def _holds_shims(folder: str) -> bool:
    above, name = os.path.split(folder)
    if name == "bin":
        return os.path.exists(os.path.join(above, "connection.json"))
    return name.partition("-")[0] == "ended" and "run" in above.split(os.sep)[-2:]
