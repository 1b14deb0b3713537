"""The session that this process was started in, whose Brake is a child session's server."""

import os
from collections.abc import Mapping, MutableMapping
from typing import NamedTuple

from brake.core.errors import BrakeError
from brake.core.session_guard import in_session


class Parent(NamedTuple):
    key: str
    url: str
    api_url: str

    def holders(self, environ: Mapping[str, str]) -> set[str]:
        """The variables in which the parent's key stands for a provider's, or is part of a setting."""
        return {name for name, value in environ.items() if self.key in value} - {"BRAKE_KEY"}

    def moved(self, value: str, key: str, url: str) -> str:
        """A variable's value, with a child session's key and address in place of the parent's."""
        return value.replace(self.key, key).replace(f"{self.url}/", f"{url}/")


def find() -> Parent | None:
    """Raises inside a session whose variables were removed, where a new session would escape its budget."""
    names = ("BRAKE_SESSION", "BRAKE_KEY", "BRAKE_URL", "BRAKE_API_URL")
    session, key, url, api_url = (os.environ.get(name, "").strip() for name in names)
    if session and key and url and api_url:
        return Parent(key, url.rstrip("/"), api_url.rstrip("/"))
    if in_session():
        raise BrakeError(
            "inside_session",
            "STOP. A session inside a Brake session counts against it, and so needs its variables: "
            f"{', '.join(names)}. Do not retry without them.",
        )
    return None


def drop_shims(env: MutableMapping[str, str]) -> None:
    """Takes the parent's shims off PATH, since they would connect an agent to the parent."""
    folders = os.get_exec_path(env)
    env["PATH"] = os.pathsep.join(folder for folder in folders if not _holds_shims(folder))


def _holds_shims(folder: str) -> bool:
    above, name = os.path.split(folder)
    if name == "bin":
        return os.path.exists(os.path.join(above, "connection.json"))
    return name.partition("-")[0] == "ended" and "run" in above.split(os.sep)[-2:]
