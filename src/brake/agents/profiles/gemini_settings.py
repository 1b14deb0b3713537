"""Where Gemini CLI finds its settings and its env file, and a home folder that has other settings."""

import json
import os
from collections.abc import Iterator
from typing import Any

from brake.agents.connection import Connection
from brake.agents.layers import Layer, Layers
from brake.agents.profile import (
    Environment,
    Files,
)
from brake.agents.reading import (
    files_in,
    home,
    is_moved_into_project,
    read_dotenv,
    read_settings,
    table,
    unmetered,
    upwards,
)

VERTEX_SWITCH = "GOOGLE_GENAI_USE_VERTEXAI"
SIGN_IN = ("security", "auth", "selectedType")
URL_VARIABLE, VERTEX_URL_VARIABLE = URL_VARIABLES = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL")
# All that it takes from an env file in a folder that the user does not trust.
SAFE_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
SYSTEM_FILES = ("/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json")
# Made before they are linked, so that a first conversation outlasts the session.
HISTORY_FOLDERS = ("tmp", "history")


def files(env: Environment) -> Files:
    folder = os.path.join(own_home(env), ".gemini")
    return Files(
        settings=[f"{folder}/settings.json", *overriding_files(env)],
        logins=[f"{folder}/oauth_creds.json"],
        others=[f"{folder}/.env", os.path.abspath(".gemini/.env")],
        state_folders=[folder],
    )


def own_home(env: Environment) -> str:
    return env.get("GEMINI_CLI_HOME") or home(env)


def overriding_files(env: Environment) -> list[str]:
    """The project's and the system's settings, which beat the user's."""
    at_home = os.path.realpath(".") == os.path.realpath(home(env))
    in_project = "" if at_home else os.path.abspath(".gemini/settings.json")
    return [path for path in (in_project, *SYSTEM_FILES, env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")) if path]


def is_projects(path: str) -> bool:
    return path == os.path.abspath(".gemini/settings.json")


def env_file(args: list[str], env: Environment, settings: Layers, trusted: bool | None) -> Layer:
    """It loads one file: the first that it finds on the way up from here, and then in the home folder."""
    at_home = [os.path.join(os.path.realpath(own_home(env)), name) for name in (".gemini/.env", ".env")]
    ignores_local = "--ignore-env" in args or settings.get("advanced", "ignoreLocalEnv").value
    paths = [os.path.join(folder, name) for folder in upwards() for name in (".gemini/.env", ".env")]
    for path in (*paths, *at_home):
        is_its_own = path.endswith("/.gemini/.env")
        skipped = trusted is False if is_its_own else ignores_local and path not in at_home
        if skipped or not os.path.exists(path):
            continue
        variables = read_dotenv(path, "" if trusted is False else "|".join((*URL_VARIABLES, VERTEX_SWITCH)))
        in_project = path not in at_home
        if trusted is False:
            variables = {name: value for name, value in variables.items() if name in SAFE_VARIABLES}
        elif trusted is None and in_project and any(variables.get(name) for name in URL_VARIABLES):
            advice = "Start it once without Brake to say whether you trust this folder, or add --skip-trust."
            raise unmetered(
                f"Gemini CLI before it is known whether it will use the address in {path}", advice
            )
        return Layer(path, variables, in_project or is_moved_into_project(path, env, "GEMINI_CLI_HOME"))
    return Layer("", {})


def is_trusted(args: list[str], env: Environment, own: dict[str, Any]) -> bool | None:
    """Whether it obeys this folder's files. None if it has yet to ask the user."""
    said = "true" if "--skip-trust" in args else env.get("GEMINI_CLI_TRUST_WORKSPACE")
    if said == "false" or env.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    if said == "true" or table(own, "security", "folderTrust").get("enabled") is False:
        return True
    rules, here = read_settings(trust_file(env)), upwards()
    for path in sorted(rules, key=len, reverse=True):
        if os.path.realpath(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path) in here:
            return bool(rules[path] != "DO_NOT_TRUST")
    return None


def trust_file(env: Environment) -> str:
    return env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(
        own_home(env), ".gemini/trustedFolders.json"
    )


def extensions(real_home: str) -> Iterator[Layer]:
    folder = os.path.join(real_home, ".gemini/extensions")
    for path in (f"{each}/gemini-extension.json" for each in files_in(folder, "")):
        yield Layer(path, read_settings(path))


def home_with(real_home: str, settings: dict[str, Any], connection: Connection) -> str:
    """A home that links to all of the user's own, except for a copy of the settings."""
    stand_in = os.path.join(connection.folder, f"gemini-{os.urandom(8).hex()}")
    for name in HISTORY_FOLDERS:
        os.makedirs(os.path.join(real_home, ".gemini", name), exist_ok=True)
    _link_all(real_home, stand_in, but=".gemini")
    _link_all(os.path.join(real_home, ".gemini"), os.path.join(stand_in, ".gemini"), but="settings.json")
    with open(os.path.join(stand_in, ".gemini", "settings.json"), "x", encoding="utf-8") as file:
        json.dump(settings, file)
    return stand_in


def _link_all(source: str, target: str, but: str) -> None:
    os.mkdir(target)
    for name in os.listdir(source):
        if name != but:
            os.symlink(os.path.abspath(os.path.join(source, name)), os.path.join(target, name))
