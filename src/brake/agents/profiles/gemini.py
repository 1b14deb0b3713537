"""Gemini CLI. It follows GOOGLE_GEMINI_BASE_URL only when its settings select sign-in by API key."""

from collections.abc import Iterator
from typing import Any

from brake.agents.connection import Connection
from brake.agents.layers import Layer, Layers, Setting, is_own_key
from brake.agents.profile import (
    THE_ENVIRONMENT,
    Endpoint,
    Environment,
    Profile,
    Refusals,
    never_retried,
)
from brake.agents.profiles import gemini_children, gemini_hooks, gemini_resuming, gemini_settings
from brake.agents.profiles.gemini_settings import (
    SIGN_IN,
    URL_VARIABLE,
    URL_VARIABLES,
    VERTEX_SWITCH,
    VERTEX_URL_VARIABLE,
    files,
)
from brake.agents.reading import (
    read_dotenv,
    read_settings,
    table,
    unmetered,
)
from brake.agents.waiting import WaitingTool

BY_API_KEY = "gemini-api-key"
BY_VERTEX = "vertex-ai"
WAITING_TOOLS = {"read_background_output": WaitingTool("^\\W*error\\b|Access denied\\.|No output log found")}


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
    real_home = gemini_settings.own_home(env)
    own = read_settings(files(env).settings[0], routing=SIGN_IN[-1])
    trusted = gemini_settings.is_trusted(args, env, own)
    overriding = [
        path
        for path in gemini_settings.overriding_files(env)
        if trusted is not False or not gemini_settings.is_projects(path)
    ]
    settings = Layers(Layer(path, read_settings(path)) for path in (files(env).settings[0], *overriding))
    saved = gemini_settings.env_file(args, env, settings, trusted)
    variables = Layers([saved, Layer(THE_ENVIRONMENT, env)])

    # `gemini mcp` edits the settings, so it must get the real file and not a copy.
    wanted = own if args[:1] == ["mcp"] else gemini_children.with_proxy(own, connection)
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
        gemini_children.warn(
            settings, [*settings[1:], *gemini_settings.extensions(real_home)], env, connection
        )
    if connection.wraps_up and args[:1] not in (["mcp"], ["hooks"]):
        wanted = gemini_hooks.added(wanted, settings, trusted, connection)
    if wanted != own:
        env.setdefault("GEMINI_CLI_TRUSTED_FOLDERS_PATH", gemini_settings.trust_file(env))
        env["GEMINI_CLI_HOME"] = gemini_settings.home_with(real_home, wanted, connection)
    headers = variables.get("GEMINI_CLI_CUSTOM_HEADERS").value
    env["GEMINI_CLI_CUSTOM_HEADERS"] = connection.with_key_header(headers, ",")
    return args


def _address(provider: str, saved: Layer, env: dict[str, str], connection: Connection) -> str:
    """Where it is to call. If that is the gateway in its env file, the key beside it goes into `env`."""
    url_variable, key_variable = (
        (VERTEX_URL_VARIABLE, "GOOGLE_API_KEY") if provider == "vertex" else (URL_VARIABLE, "GEMINI_API_KEY")
    )
    usual = f"{connection.url}/{provider}"
    # The session has replaced the user's own value, so any other in the environment is a script's.
    gateway = Setting(env.get(url_variable, ""), THE_ENVIRONMENT, in_project=True)
    if not gateway.value or gateway.value.startswith(usual):
        # The session sets this variable for everyone. Only a value of the user's own beats the file.
        is_users = provider in connection.upstreams.values() and provider not in connection.moved
        if is_users or not saved.settings.get(url_variable):
            return gateway.value or usual
        gateway = Layers([saved]).get(url_variable)
        key = saved.settings.get(key_variable, "")
        if is_own_key(key) and not is_own_key(env.get(key_variable, "")):
            env[key_variable] = key
    return gateway.through(
        connection, provider, key_variable if env.get(key_variable) == connection.key else ""
    )


def _sign_in(settings: dict[str, Any]) -> object:
    return table(settings, "security", "auth").get("selectedType") or None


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
