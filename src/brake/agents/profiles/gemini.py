"""Gemini CLI. It follows GOOGLE_GEMINI_BASE_URL only when its settings select sign-in by API key."""

import json
import os
from collections.abc import Iterator
from typing import Any

from brake.agents.connection import Connection
from brake.agents.profile import (
    THE_ENVIRONMENT,
    Endpoint,
    Environment,
    Files,
    Profile,
    Refusals,
    never_retried,
)
from brake.agents.reading import home, read_settings, switched_on, table, unmetered

BY_API_KEY = "gemini-api-key"
VERTEX_SWITCH = "GOOGLE_GENAI_USE_VERTEXAI"
VERTEX = "Google Vertex AI"
OTHER_SIGN_INS = {"vertex-ai": VERTEX, "oauth-personal": "a Google login"}
SYSTEM_FILES = ("/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json")
# Made before they are linked, so that a first conversation outlasts the session.
HISTORY_FOLDERS = ("tmp", "history")


def files(env: Environment) -> Files:
    folder = os.path.join(_home(env), ".gemini")
    return Files(
        settings=[f"{folder}/settings.json", *_overriding_files(env)],
        logins=[f"{folder}/oauth_creds.json"],
        others=[f"{folder}/.env", os.path.abspath(".gemini/.env")],
        state_folders=[folder],
    )


def endpoints(env: Environment) -> Iterator[Endpoint]:
    if switched_on(env.get(VERTEX_SWITCH)):
        yield Endpoint(VERTEX_SWITCH, THE_ENVIRONMENT, service=VERTEX)
    for path in dict.fromkeys(files(env).settings):
        if (selected := _sign_in(read_settings(path))) not in (None, BY_API_KEY):
            service = OTHER_SIGN_INS.get(str(selected), "another sign-in")
            yield Endpoint("security.auth.selectedType", path, service=service)


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    real_home = _home(env)
    settings = read_settings(files(env).settings[0])
    selected = _sign_in(settings)
    if selected == "vertex-ai" or (not selected and switched_on(env.get(VERTEX_SWITCH))):
        advice = f"Unset {VERTEX_SWITCH}, or choose the Gemini API key with /auth."
        raise unmetered(f"Gemini CLI on {VERTEX}", advice)
    if "gemini" in connection.lendable:
        env.setdefault("GEMINI_API_KEY", connection.key)
    elif selected not in (None, BY_API_KEY) and not env.get("GEMINI_API_KEY"):
        raise unmetered("Gemini CLI on a Google login", "Set GEMINI_API_KEY to use the Gemini API.")
    for path in _overriding_files(env):
        if (other := _sign_in(read_settings(path))) not in (None, BY_API_KEY):
            raise unmetered(f"Gemini CLI with {other!r} sign-in", f"Remove security.auth from {path}.")

    env["GOOGLE_GEMINI_BASE_URL"] = connection.base_urls["gemini"]
    env["GEMINI_CLI_CUSTOM_HEADERS"] = connection.with_key_header(
        env.get("GEMINI_CLI_CUSTOM_HEADERS", ""), ","
    )
    if selected != BY_API_KEY:
        env.setdefault(
            "GEMINI_CLI_TRUSTED_FOLDERS_PATH", os.path.join(real_home, ".gemini/trustedFolders.json")
        )
        env["GEMINI_CLI_HOME"] = _home_with_api_key(real_home, settings, connection)
    return args


def _home(env: Environment) -> str:
    return env.get("GEMINI_CLI_HOME") or home(env)


def _overriding_files(env: Environment) -> list[str]:
    """The project's and the system's settings, which beat the user's."""
    at_home = os.path.realpath(".") == os.path.realpath(home(env))
    in_project = "" if at_home else os.path.abspath(".gemini/settings.json")
    return [path for path in (in_project, *SYSTEM_FILES, env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")) if path]


def _sign_in(settings: dict[str, Any]) -> object:
    return table(settings, "security", "auth").get("selectedType") or None


def _home_with_api_key(real_home: str, settings: dict[str, Any], connection: Connection) -> str:
    """A home that links to all of the user's own, except for a copy of the settings."""
    stand_in = os.path.join(connection.folder, f"gemini-{os.urandom(8).hex()}")
    for name in HISTORY_FOLDERS:
        os.makedirs(os.path.join(real_home, ".gemini", name), exist_ok=True)
    _link_all(real_home, stand_in, but=".gemini")
    _link_all(os.path.join(real_home, ".gemini"), os.path.join(stand_in, ".gemini"), but="settings.json")
    auth = table(settings, "security", "auth") | {"selectedType": BY_API_KEY}
    with open(os.path.join(stand_in, ".gemini", "settings.json"), "x", encoding="utf-8") as file:
        json.dump(settings | {"security": table(settings, "security") | {"auth": auth}}, file)
    return stand_in


def _link_all(source: str, target: str, but: str) -> None:
    os.mkdir(target)
    for name in os.listdir(source):
        if name != but:
            os.symlink(os.path.abspath(os.path.join(source, name)), os.path.join(target, name))


PROFILE = Profile(
    name="gemini",
    title="Gemini CLI",
    package="@google/gemini-cli",
    provider="gemini",
    user_agent="geminicli",
    refusals=Refusals(never_retried),
    detours={VERTEX_SWITCH: VERTEX},
    files=files,
    endpoints=endpoints,
    connect=connect,
)
