"""Gemini CLI. It follows GOOGLE_GEMINI_BASE_URL only when its settings select sign-in by API key."""

import json
import os
from collections.abc import Mapping
from typing import Any

from brake.session.agents.reading import home, read_settings, switched_on, table, unmetered
from brake.session.route import Route

BY_API_KEY = "gemini-api-key"
SYSTEM_FILES = ("/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json")
# Made before they are linked, so that a first conversation outlasts the session.
HISTORY_FOLDERS = ("tmp", "history")


def upstream(env: Mapping[str, str]) -> dict[str, str]:
    return {}


def connect(args: list[str], env: dict[str, str], route: Route) -> list[str]:
    real_home = env.get("GEMINI_CLI_HOME") or home(env)
    user_file = os.path.join(real_home, ".gemini", "settings.json")
    settings = read_settings(user_file)
    selected = _sign_in(settings)
    if selected == "vertex-ai" or (not selected and switched_on(env.get("GOOGLE_GENAI_USE_VERTEXAI"))):
        advice = "Unset GOOGLE_GENAI_USE_VERTEXAI, or choose the Gemini API key with /auth."
        raise unmetered("Gemini CLI on Google Vertex AI", advice)
    if "gemini" in route.held:
        env.setdefault("GEMINI_API_KEY", route.key)
    elif selected not in (None, BY_API_KEY) and not env.get("GEMINI_API_KEY"):
        raise unmetered("Gemini CLI on a Google login", "Set GEMINI_API_KEY to use the Gemini API.")
    # These files beat the user's.
    project_files = [] if os.path.realpath(".") == os.path.realpath(home(env)) else [".gemini/settings.json"]
    for path in (*project_files, *SYSTEM_FILES, env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "")):
        if (other := _sign_in(read_settings(path))) not in (None, BY_API_KEY):
            raise unmetered(f"Gemini CLI with {other!r} sign-in", f"Remove security.auth from {path}.")

    env["GOOGLE_GEMINI_BASE_URL"] = route.base_url("gemini")
    env["GEMINI_CLI_CUSTOM_HEADERS"] = route.with_key_header(env.get("GEMINI_CLI_CUSTOM_HEADERS", ""), ",")
    if selected != BY_API_KEY:
        env.setdefault(
            "GEMINI_CLI_TRUSTED_FOLDERS_PATH", os.path.join(real_home, ".gemini/trustedFolders.json")
        )
        env["GEMINI_CLI_HOME"] = _home_with_api_key(real_home, settings, route)
    return args


def _sign_in(settings: dict[str, Any]) -> object:
    return table(settings, "security", "auth").get("selectedType") or None


def _home_with_api_key(real_home: str, settings: dict[str, Any], route: Route) -> str:
    """A home that links to all of the user's own, except for a copy of the settings."""
    stand_in = os.path.join(route.folder, f"gemini-{os.urandom(8).hex()}")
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
