"""Gemini CLI. It follows GOOGLE_GEMINI_BASE_URL only when its settings select sign-in by API key."""

import json
import os
from collections.abc import Iterator
from typing import Any

from brake.agents.connection import Connection
from brake.agents.layers import Layer, Layers, Setting, is_own_key
from brake.agents.profile import (
    THE_ENVIRONMENT,
    Endpoint,
    Environment,
    Files,
    Profile,
    Refusals,
    never_retried,
)
from brake.agents.profiles import gemini_children, gemini_hooks, gemini_resuming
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
from brake.agents.waiting import WaitingTool

BY_API_KEY = "gemini-api-key"
VERTEX_SWITCH = "GOOGLE_GENAI_USE_VERTEXAI"
BY_VERTEX = "vertex-ai"
SIGN_IN = ("security", "auth", "selectedType")
URL_VARIABLE, VERTEX_URL_VARIABLE = URL_VARIABLES = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL")
# All that it takes from an env file in a folder that the user does not trust.
SAFE_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
SYSTEM_FILES = ("/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json")
# Made before they are linked, so that a first conversation outlasts the session.
HISTORY_FOLDERS = ("tmp", "history")
WAITING_TOOLS = {"read_background_output": WaitingTool("^\\W*error\\b|Access denied\\.|No output log found")}


def files(env: Environment) -> Files:
    folder = os.path.join(_home(env), ".gemini")
    return Files(
        settings=[f"{folder}/settings.json", *_overriding_files(env)],
        logins=[f"{folder}/oauth_creds.json"],
        others=[f"{folder}/.env", os.path.abspath(".gemini/.env")],
        state_folders=[folder],
    )


def endpoints(env: Environment) -> Iterator[Endpoint]:
    for path in dict.fromkeys(files(env).settings):
        if (selected := _sign_in(read_settings(path))) not in (None, BY_API_KEY, BY_VERTEX):
            service = "a Google login" if selected == "oauth-personal" else "another sign-in"
            yield Endpoint(".".join(SIGN_IN), path, service=service)
        elif selected == BY_VERTEX and not env.get(VERTEX_URL_VARIABLE):
            yield Endpoint(".".join(SIGN_IN), path, cloud="Google Vertex AI")
    for path in dict.fromkeys(files(env).others):
        for name, url in read_dotenv(path).items():
            if name in URL_VARIABLES and url:
                yield Endpoint(name, path, url)


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    real_home = _home(env)
    own = read_settings(files(env).settings[0], routing=SIGN_IN[-1])
    trusted = _is_trusted(args, env, own)
    overriding = [path for path in _overriding_files(env) if trusted is not False or not _is_projects(path)]
    settings = Layers(Layer(path, read_settings(path)) for path in (files(env).settings[0], *overriding))
    saved = _env_file(args, env, settings, trusted)
    variables = Layers([saved, Layer(THE_ENVIRONMENT, env)])

    wanted = own if args[:1] == ["mcp"] else gemini_children.with_proxy(own, connection)  # That edits them.
    sign_in = settings.get(*SIGN_IN)
    if sign_in.value == BY_VERTEX or (not sign_in.value and variables.get(VERTEX_SWITCH).value == "true"):
        env[VERTEX_URL_VARIABLE] = _address("vertex", saved, env, connection)
    else:
        if sign_in.value not in ("", BY_API_KEY) and sign_in.source in overriding:
            advice = f"Remove security.auth from {sign_in.source}."
            raise unmetered(f"Gemini CLI with {sign_in.value!r} sign-in", advice)
        if "gemini" in connection.lendable:
            env.setdefault("GEMINI_API_KEY", connection.key)
        elif sign_in.value not in ("", BY_API_KEY) and not variables.get("GEMINI_API_KEY").value:
            advice = f"Set GEMINI_API_KEY to use the Gemini API, or change the sign-in in {sign_in.source}."
            raise unmetered("Gemini CLI on a Google login", advice)
        env[URL_VARIABLE] = _address("gemini", saved, env, connection)
        auth = table(own, "security", "auth") | {"selectedType": BY_API_KEY}
        wanted = wanted | {"security": table(own, "security") | {"auth": auth}}
    if connection.intercepted:
        gemini_children.warn(settings, [*settings[1:], *_extensions(real_home)], env, connection)
    if connection.wraps_up and args[:1] not in (["mcp"], ["hooks"]):
        wanted = gemini_hooks.added(wanted, settings, trusted, connection)
    if wanted != own:
        env.setdefault("GEMINI_CLI_TRUSTED_FOLDERS_PATH", _trust_file(env))
        env["GEMINI_CLI_HOME"] = _home_with(real_home, wanted, connection)
    headers = variables.get("GEMINI_CLI_CUSTOM_HEADERS").value
    env["GEMINI_CLI_CUSTOM_HEADERS"] = connection.with_key_header(headers, ",")
    return args


def _address(provider: str, saved: Layer, env: dict[str, str], connection: Connection) -> str:
    """Where it is to call. If that is the gateway in its env file, the key beside it goes into `env`."""
    url_variable, key_variable = (
        (VERTEX_URL_VARIABLE, "GOOGLE_API_KEY") if provider == "vertex" else (URL_VARIABLE, "GEMINI_API_KEY")
    )
    usual = f"{connection.url}/{provider}"
    gateway = Setting(env.get(url_variable, ""), THE_ENVIRONMENT, in_project=True)  # As a script set it.
    if not gateway.value or gateway.value.startswith(usual):
        # The session sets this variable for everyone. Only a value of the user's own beats the file.
        is_users = provider in connection.upstreams.values() and provider not in connection.moved
        if is_users or not saved.settings.get(url_variable):
            return gateway.value or usual
        gateway = Layers([saved]).get(url_variable)
        if is_own_key(key := saved.settings.get(key_variable, "")) and not is_own_key(
            env.get(key_variable, "")
        ):
            env[key_variable] = key
    return gateway.through(
        connection, provider, key_variable if env.get(key_variable) == connection.key else ""
    )


def _env_file(args: list[str], env: Environment, settings: Layers, trusted: bool | None) -> Layer:
    """It loads one file: the first that it finds on the way up from here, and then in the home folder."""
    at_home = [os.path.join(os.path.realpath(_home(env)), name) for name in (".gemini/.env", ".env")]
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


def _is_trusted(args: list[str], env: Environment, own: dict[str, Any]) -> bool | None:
    """Whether it obeys this folder's files. None if it has yet to ask the user."""
    said = "true" if "--skip-trust" in args else env.get("GEMINI_CLI_TRUST_WORKSPACE")
    if said == "false" or env.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    if said == "true" or table(own, "security", "folderTrust").get("enabled") is False:
        return True
    rules, here = read_settings(_trust_file(env)), upwards()
    for path in sorted(rules, key=len, reverse=True):
        if os.path.realpath(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path) in here:
            return bool(rules[path] != "DO_NOT_TRUST")
    return None


def _trust_file(env: Environment) -> str:
    return env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(
        _home(env), ".gemini/trustedFolders.json"
    )


def _is_projects(path: str) -> bool:
    return path == os.path.abspath(".gemini/settings.json")


def _home(env: Environment) -> str:
    return env.get("GEMINI_CLI_HOME") or home(env)


def _overriding_files(env: Environment) -> list[str]:
    """The project's and the system's settings, which beat the user's."""
    at_home = os.path.realpath(".") == os.path.realpath(home(env))
    in_project = "" if at_home else os.path.abspath(".gemini/settings.json")
    return [path for path in (in_project, *SYSTEM_FILES, env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")) if path]


def _sign_in(settings: dict[str, Any]) -> object:
    return table(settings, "security", "auth").get("selectedType") or None


def _extensions(real_home: str) -> Iterator[Layer]:
    folder = os.path.join(real_home, ".gemini/extensions")
    for path in (f"{each}/gemini-extension.json" for each in files_in(folder, "")):
        yield Layer(path, read_settings(path))


def _home_with(real_home: str, settings: dict[str, Any], connection: Connection) -> str:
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


PROFILE = Profile(
    name="gemini",
    title="Gemini CLI",
    package="@google/gemini-cli",
    provider="gemini",
    url_variable=URL_VARIABLE,
    user_agent="geminicli",
    resends_after=60,
    refusals=Refusals(never_retried),
    files=files,
    endpoints=endpoints,
    resuming=gemini_resuming.RESUMING,
    waiting_tools=WAITING_TOOLS,
    connect=connect,
)
