"""The child's environment: the session key and the proxy's address in, every other secret out."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from brake.agents.connection import Connection
from brake.providers.builtin import BUILT_IN
from brake.providers.clouds import variables as clouds
from brake.providers.descriptor import Descriptor
from brake.reconcile import ADMIN_KEY_VARIABLES

BRAKE_SECRETS = ("BRAKE_KEY", "BRAKE_ADMIN_TOKEN", "BRAKE_MASTER_KEY", "BRAKE_DATABASE_URL")
# Anything shorter is a placeholder, such as "ollama", and may be a part of an unrelated value.
SHORTEST_SECRET = 16
# Their SDKs read no base-URL variable, or use the key for other things too, such as Hugging Face's downloads.
# The real host would reject the session key, so the command keeps these providers' keys.
KEYS_KEPT = ("mistral", "x-ai", "moonshotai", "minimax", "vercel", "huggingface", "ollama")


def base_url_variables() -> dict[str, str]:
    """Each variable in which clients look for a base URL, with its provider's prefix."""
    return {name: provider.prefix for provider in BUILT_IN for name in provider.base_url_variables}


def key_variables() -> list[str]:
    """Each variable in which a client looks for a provider's key."""
    return [name for provider in BUILT_IN for name in provider.key_names]


def left_alone(providers: Iterable[Descriptor], command: Sequence[str]) -> set[str]:
    """The built-in providers' variables that a session neither sets nor removes."""
    in_force = {each.prefix for each in providers if each.key_variables or each.base_url_variables}
    names: set[str] = set()
    for each in BUILT_IN:
        replaced = each.prefix not in in_force  # By a server of the user's own with the same name.
        if replaced or each.id in KEYS_KEPT:
            names.update(each.key_names)
        if replaced or [os.path.basename(command[0]), *command[1:2]] == [each.id, "serve"]:
            names |= {*each.base_url_variables}
    return names


def with_usual_names(env: Mapping[str, str]) -> dict[str, str]:
    """`env` as the proxy should read it: a key that is set under an alias is also under its usual name."""
    return dict(env) | {
        provider.key_variables[0]: env[alias]
        for provider in BUILT_IN
        for alias in provider.key_aliases
        if env.get(alias) and not env.get(provider.key_variables[0])
    }


def secrets(env: Mapping[str, str], keep: Collection[str]) -> dict[str, str]:
    """The variables that the child must not see, with any others that hold a copy of one."""
    names = (*BRAKE_SECRETS, *ADMIN_KEY_VARIABLES.values(), *key_variables())
    found = {name: env[name].strip() for name in names if env.get(name, "").strip() and name not in keep}
    values = [value for value in found.values() if len(value) >= SHORTEST_SECRET]
    for name, text in env.items():
        if name not in keep and (copied := next((value for value in values if value in text), None)):
            found.setdefault(name, copied)
    return found


def for_child(
    env: Mapping[str, str],
    connection: Connection,
    hidden: Collection[str],
    keep: Collection[str],
    alone: Collection[str] = (),
) -> dict[str, str]:
    child = {name: value for name, value in env.items() if name not in hidden}
    for provider in BUILT_IN:
        if provider.id in connection.lendable:
            only_replaced = (*provider.key_aliases, *provider.shared_key_variables)
            for name in provider.key_names:
                if name not in alone and name not in (keep if name in env else only_replaced):
                    child[name] = connection.key
        for name in provider.base_url_variables:
            if name not in alone:
                child[name] = connection.base_urls[provider.prefix]
        # On a server, this header is what ties a call made with the agent's own login to the session.
        for name in provider.header_variables:
            child[name] = connection.with_key_header(child.get(name, ""))
    key = connection.key if connection.on_server else ""  # The clouds' clients can add no header.
    for name, value in clouds.for_clients(env, connection.url, connection.moved, key).items():
        if name in alone:
            continue
        if value is None:
            child.pop(name, None)
        else:
            child[name] = value
    return child | connection.no_proxy(child) | {"BRAKE_KEY": connection.key, "BRAKE_URL": connection.url}
