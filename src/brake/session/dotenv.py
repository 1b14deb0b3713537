"""A gateway in a project's .env file. Only a program that loads the file is sent there.

A loader leaves alone the variables that a session has set, or with `override` replaces them. The first would
send the gateway's key to the provider, and the second would go round Brake. So Python and Node get a hook.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from brake.agents import gateways
from brake.agents.arguments import take_option
from brake.agents.connection import Connection, Gateway
from brake.agents.reading import read_dotenv, upwards
from brake.core.errors import BrakeError
from brake.providers.builtin import BUILT_IN
from brake.providers.descriptor import Descriptor
from brake.providers.gateways import CLOUDS, digest, host_of, is_own_address
from brake.providers.in_force import from_variable

NAMES = (".env.local", ".env")
# These load a file before any hook could run, and keep the variables that are set.
LOAD_AT_START = ("bun", "deno", "uv")
HOOKS = Path(__file__).with_name("dotenv_hooks")


class Followed(NamedTuple):
    notes: list[str]
    by_key: list[tuple[str, str, str]]
    """As `Gateways.by_key`, for the loaders that have no hook."""


class Plan(TypedDict):
    """What the hooks do about one file."""

    remove: dict[str, str]
    """When it is loaded: each variable that makes way for the file's, if it still has this value."""
    set: dict[str, tuple[str | None, str]]
    """And each variable that gets the second value, if it still has the first."""
    instead: dict[str, dict[str, str]]
    """At any time: for each variable, the address on Brake that replaces the file's."""


def follow(command: Sequence[str], env: dict[str, str], connection: Connection, is_agent: bool) -> Followed:
    """Adds the hooks to `env` if they are needed. An agent starts even if a file cannot be followed."""
    followed, command = Followed([], []), () if is_agent else command
    files: dict[str, dict[str, str]] = {}
    for path in dict.fromkeys(map(os.path.realpath, _files(command))):
        try:
            files[path] = _read(path, env)
        except BrakeError as refusal:
            if not is_agent:
                raise
            followed.notes.append(f"brake: warning: a gateway in {path} is not followed. {refusal.advice}")
    named = {name for values in files.values() for name in values if values[name]}
    plans = {path: _plan(path, files[path], named, env, connection, is_agent, followed) for path in files}
    if plans := {path: plan for path, plan in plans.items() if plan["instead"] or plan["remove"]}:
        _install(plans, env, connection)
    for path in map(os.path.realpath, _loaded_at_start(command)):
        if path in plans:
            _apply(plans[path], env)
    return followed


def _plan(
    path: str,
    values: Mapping[str, str],
    named: set[str],
    env: Mapping[str, str],
    connection: Connection,
    is_agent: bool,
    followed: Followed,
) -> Plan:
    """`named` has the variables of every file, since an address may be in one and its key in another."""
    remove: dict[str, str] = {}
    chosen: dict[str, str] = {}
    instead: dict[str, dict[str, str]] = {}
    for provider in BUILT_IN:
        names = [name for name in provider.base_url_variables if values.get(name)]
        if not (provider.is_model_api and named.intersection(provider.base_url_variables)):
            continue
        keys = [name for name in provider.key_names if values.get(name)]
        in_shell = any(os.environ.get(name) for name in provider.base_url_variables)
        try:
            for name in names:
                url = from_variable(provider, values[name])
                gateway = _gateway(provider, url, f"{name} in {path}", connection)
                instead[name] = {values[name]: gateways.address(connection, gateway)}
        except BrakeError as refusal:
            if not is_agent:
                raise
            followed.notes.append(
                f"brake: warning: a program that loads {path} is not capped. {refusal.advice}"
            )
            remove |= {name: env[name] for name in (*names, *keys) if name in env and not in_shell}
            continue
        if in_shell:  # The shell's address outranks the file's, unless the program overrides it.
            continue
        if keys:
            remove |= dict.fromkeys(provider.key_names, connection.key)
        if not names:
            continue
        address = instead[names[0]][values[names[0]]]
        if provider.prefix not in CLOUDS:  # Their variables are for different clients.
            chosen |= dict.fromkeys(provider.base_url_variables, address)
        chosen |= {name: instead[name][values[name]] for name in names}
        usual, own = (each.removeprefix(connection.url) for each in (env.get(names[0], ""), address))
        if usual and usual != own:
            own_keys = (values[name] for name in keys if connection.key not in values[name])
            followed.by_key.extend((key, usual, own) for key in own_keys)
        if usual != own and host_of(url) is not provider:
            followed.notes.append(
                f"brake: a program that loads {path} calls {gateways.origin(url)}, metered."
            )
    return Plan(remove=remove, set={name: (env.get(name), chosen[name]) for name in chosen}, instead=instead)


def _apply(plan: Plan, env: dict[str, str]) -> None:
    """As a hook does."""
    for name, ours in plan["remove"].items():
        if env.get(name) == ours:
            del env[name]
    env |= {name: address for name, (usual, address) in plan["set"].items() if env.get(name) == usual}


def _gateway(provider: Descriptor, url: str, source: str, connection: Connection) -> Gateway:
    """Brake's key stays in use if the file only repeats where that key goes anyway."""
    variable = next(iter(provider.key_variables), "")
    try:
        is_usual = is_own_address(url, variable) or connection.upstreams.get(digest(url)) == provider.prefix
    except ValueError:  # It is no address, which `address` will say.
        is_usual = False
    return Gateway(url, gateways.format_of(provider), source, True, variable if is_usual else "")


def _files(command: Sequence[str]) -> Iterator[str]:
    """python-dotenv looks from the script's folder upwards. Other loaders start in the current one."""
    yield from _flagged(command)
    scripts = [word for word in command if word.endswith(".py") and os.path.isfile(word)]
    for start in (*(os.path.dirname(script) or "." for script in scripts[:1]), "."):
        for name in NAMES:
            yield from [path for each in upwards(start) if os.path.isfile(path := f"{each}/{name}")][:1]


def _flagged(command: Sequence[str]) -> list[str]:
    return take_option(list(command), "--env-file", "--env-file-if-exists")[0]


def _loaded_at_start(command: Sequence[str]) -> Sequence[str]:
    """The one that wins comes first."""
    program = os.path.basename(next(iter(command), ""))
    if program not in LOAD_AT_START:
        return ()
    return _flagged(command)[::-1] or (NAMES if program == "bun" and "--no-env-file" not in command else ())


def _read(path: str, env: Mapping[str, str]) -> dict[str, str]:
    """`${NAME}` is filled in from the command's environment, which has none of the keys that Brake holds."""
    routing = "|".join(name for each in BUILT_IN if each.is_model_api for name in each.base_url_variables)
    values: dict[str, str] = {}
    for name, value in read_dotenv(path, routing).items():
        if "${" in value:
            from dotenv.variables import parse_variables

            value = "".join(part.resolve({**env, **values}) for part in parse_variables(value)).strip()
        values[name] = value
    return values


def _install(plans: Mapping[str, Plan], env: dict[str, str], connection: Connection) -> None:
    folder = Path(connection.folder, "dotenv")
    folder.mkdir()
    (folder / "plan.json").write_text(json.dumps(plans))
    for name in ("sitecustomize.py", "preload.cjs"):
        shutil.copyfile(HOOKS / name, folder / name)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), env.get("PYTHONPATH")]))
    preload = json.dumps(str(folder / "preload.cjs"), ensure_ascii=False)
    env["NODE_OPTIONS"] = f"--require {preload} {env.get('NODE_OPTIONS', '')}".strip()
