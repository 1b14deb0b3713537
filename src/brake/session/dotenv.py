"""A gateway in a project's .env file. Only a program that loads the file is sent there.

A loader leaves alone the variables that a session has set, or with `override` replaces them. The first would
send the gateway's key to the provider, and the second would go round Brake. So Python and Node get a hook.
"""

import codecs
import io
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from brake.agents import gateways
from brake.agents.connection import Connection, Gateway
from brake.agents.reading import unmetered
from brake.core.errors import BrakeError
from brake.providers.builtin import BUILT_IN
from brake.providers.descriptor import Descriptor
from brake.providers.gateways import CLOUDS, digest, host_of, is_own_address
from brake.providers.in_force import from_variable

MAX_BYTES = 1024 * 1024
HOOKS = Path(__file__).with_name("dotenv_hooks")


class Followed(NamedTuple):
    notes: list[str]
    by_key: list[tuple[str, str, str]]
    """As `Gateways.by_key`, for the loaders that have no hook."""


def follow(command: Sequence[str], env: dict[str, str], connection: Connection, is_agent: bool) -> Followed:
    """Adds the hooks to `env` if they are needed. An agent starts even if the file cannot be followed."""
    followed = Followed([], [])
    path = next(_files(() if is_agent else command), None)
    values = _read(path, env) if path else {}
    remove: dict[str, str] = {}
    chosen: dict[str, str] = {}
    instead: dict[str, dict[str, str]] = {}
    for provider in BUILT_IN:
        names = [name for name in provider.base_url_variables if values.get(name)]
        if not (names and provider.is_model_api):
            continue
        keys = [name for name in (*provider.key_variables, *provider.key_aliases) if values.get(name)]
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
        address = instead[names[0]][values[names[0]]]
        if provider.prefix not in CLOUDS:  # Their variables are for different clients.
            chosen |= dict.fromkeys(provider.base_url_variables, address)
        chosen |= {name: instead[name][values[name]] for name in names}
        if keys:
            remove |= dict.fromkeys((*provider.key_variables, *provider.key_aliases), connection.key)
        usual, own = (each.removeprefix(connection.url) for each in (env.get(names[0], ""), address))
        if usual and usual != own:
            own_keys = (values[name] for name in keys if connection.key not in values[name])
            followed.by_key.extend((key, usual, own) for key in own_keys)
        if usual != own and host_of(url) is not provider:
            followed.notes.append(
                f"brake: a program that loads {path} calls {gateways.origin(url)}, metered."
            )
    if path and (instead or remove):
        plan = {"file": os.path.realpath(path), "remove": remove, "set": chosen, "instead": instead}
        _install(plan, env, connection)
    return followed


def _gateway(provider: Descriptor, url: str, source: str, connection: Connection) -> Gateway:
    """Brake's key stays in use if the file only repeats where that key goes anyway."""
    variable = next(iter(provider.key_variables), "")
    try:
        is_usual = is_own_address(url, variable) or connection.upstreams.get(digest(url)) == provider.prefix
    except ValueError:  # It is no address, which `address` will say.
        is_usual = False
    return Gateway(url, gateways.format_of(provider), source, True, variable if is_usual else "")


def _files(command: Sequence[str]) -> Iterator[Path]:
    """As python-dotenv looks: from the script's folder upwards. Other loaders start in the current one."""
    scripts = [Path(word).absolute() for word in command[:3] if word.endswith(".py") and os.path.isfile(word)]
    for start in (*(script.parent for script in scripts), Path.cwd()):
        for folder in (start, *start.parents):
            if os.path.isfile(folder / ".env"):
                yield folder / ".env"


def _read(path: Path, env: Mapping[str, str]) -> dict[str, str]:
    """`${NAME}` is filled in from the command's environment, which has none of the keys that Brake holds."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError:
        return {}  # The command cannot read it either.
    if len(data) > MAX_BYTES:
        raise unmetered(f"a command beside {path}", "That file is over the limit of 1 MB for a .env file.")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if not any(name in text for provider in BUILT_IN for name in provider.base_url_variables):
        return {}
    from dotenv import dotenv_values
    from dotenv.variables import parse_variables

    logging.getLogger("dotenv").setLevel(logging.ERROR)  # The program's own loader reports a broken line.
    values: dict[str, str] = {}
    for name, value in dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False).items():
        known = {**env, **values}
        values[name] = "".join(part.resolve(known) for part in parse_variables(value or "")).strip()
    return values


def _install(plan: Mapping[str, object], env: dict[str, str], connection: Connection) -> None:
    folder = Path(connection.folder, "dotenv")
    folder.mkdir()
    (folder / "plan.json").write_text(json.dumps(plan))
    for name in ("sitecustomize.py", "preload.cjs"):
        shutil.copyfile(HOOKS / name, folder / name)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), env.get("PYTHONPATH")]))
    preload = json.dumps(str(folder / "preload.cjs"), ensure_ascii=False)
    env["NODE_OPTIONS"] = f"--require {preload} {env.get('NODE_OPTIONS', '')}".strip()
