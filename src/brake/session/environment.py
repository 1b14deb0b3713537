"""The child's environment: the session key and the proxy's address in, every other secret out."""

from collections.abc import Collection, Mapping, Sequence

from brake.agents.connection import Connection
from brake.agents.registry import PROFILES

BRAKE_SECRETS = ("BRAKE_KEY", "BRAKE_ADMIN_TOKEN", "BRAKE_MASTER_KEY", "BRAKE_DATABASE_URL")
BASE_URL_VARIABLES = {
    "ANTHROPIC_BASE_URL": "anthropic",
    "ANTHROPIC_API_BASE": "anthropic",
    "OPENAI_BASE_URL": "openai",
    "OPENAI_API_BASE": "openai",
    "GOOGLE_GEMINI_BASE_URL": "gemini",
    "OPENROUTER_BASE_URL": "openrouter",
    "OPENROUTER_API_BASE": "openrouter",
    "DEEPSEEK_BASE_URL": "deepseek",
    "DEEPSEEK_API_BASE": "deepseek",
    "EXA_BASE_URL": "exa",
}
BASE_PATHS = {
    "anthropic": "/anthropic",
    "openai": "/openai/v1",
    "gemini": "/gemini",
    "openrouter": "/openrouter/api/v1",
    "deepseek": "/deepseek",
    "exa": "/exa",
}
HEADER_VARIABLES = ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS")
# Names that one agent has for a provider's key.
ALIASES = {alias: usual for profile in PROFILES for alias, usual in profile.key_aliases.items()}
# Set only in place of a value of the user's: Google's SDK prefers the first and warns when it has both,
# and other Google APIs read it too.
ONLY_REPLACED = ("GOOGLE_API_KEY", *ALIASES)
# Anything shorter is a placeholder, such as "ollama", and may be a part of an unrelated value.
SHORTEST_SECRET = 16

KeyVariables = Mapping[str, Sequence[str]]
"""For each provider, the variables that may hold its key."""


def with_usual_names(env: Mapping[str, str]) -> dict[str, str]:
    """`env` as the proxy should read it, with what was set under another spelling made known."""
    spellings = ALIASES | {f"{name}_API_BASE": f"{name}_BASE_URL" for name in ("ANTHROPIC", "OPENAI")}
    return dict(env) | {
        usual: env[other] for other, usual in spellings.items() if env.get(other) and not env.get(usual)
    }


def secrets(env: Mapping[str, str], key_variables: KeyVariables, keep: Collection[str]) -> dict[str, str]:
    """The variables that the child must not see, with any others that hold a copy of one."""
    names = {*BRAKE_SECRETS, *ALIASES, *(name for names in key_variables.values() for name in names)}
    found = {name: env[name].strip() for name in names if env.get(name, "").strip() and name not in keep}
    values = [value for value in found.values() if len(value) >= SHORTEST_SECRET]
    for name, text in env.items():
        if name not in keep and (copied := next((value for value in values if value in text), None)):
            found.setdefault(name, copied)
    return found


def for_child(
    env: Mapping[str, str],
    connection: Connection,
    key_variables: KeyVariables,
    hidden: Collection[str],
    keep: Collection[str],
) -> dict[str, str]:
    child = {name: value for name, value in env.items() if name not in hidden}
    for provider in connection.lendable:
        usual = key_variables.get(provider, ())
        for name in (*usual, *(alias for alias in ALIASES if ALIASES[alias] in usual)):
            if not (name in keep and name in env) and (name in env or name not in ONLY_REPLACED):
                child[name] = connection.key
    child |= {name: connection.base_urls[provider] for name, provider in BASE_URL_VARIABLES.items()}
    # On a server, this header is what ties a call made with the agent's own login to the session.
    child |= {name: connection.with_key_header(child.get(name, "")) for name in HEADER_VARIABLES}
    return child | connection.no_proxy(child) | {"BRAKE_KEY": connection.key, "BRAKE_URL": connection.url}
