"""Where Codex finds its settings, and which of them wins."""

import os
from typing import Any

from brake.agents.arguments import take_option
from brake.agents.layers import Layer, Layers
from brake.agents.profile import Environment, Files
from brake.agents.reading import files_in, folder_of, is_moved_into_project, read_dotenv, read_settings, table

SYSTEM_FOLDER = "/etc/codex"


def files(env: Environment) -> Files:
    folder = own_folder(env)
    return Files(
        settings=[
            f"{folder}/config.toml",
            *files_in(folder, ".config.toml"),
            os.path.abspath(".codex/config.toml"),
        ],
        logins=[f"{folder}/auth.json"],
        others=[f"{folder}/.env"],
        state_folders=[folder],
    )


def saved_variables(env: Environment) -> dict[str, dict[str, str]]:
    path = os.path.join(own_folder(env), ".env")
    return {path: read_dotenv(path)}


def load(args: list[str], overrides: list[str], env: Environment) -> Layers:
    """A project's own file is not among them: Codex lets it choose no provider and no address."""
    paths = [f"{SYSTEM_FOLDER}/config.toml", os.path.join(own_folder(env), "config.toml")]
    if "--ignore-user-config" in args:
        paths.pop()
    layers = Layers(file_layer(path, env) for path in paths)
    for profile in take_option(args, "-p", "--profile")[0][-1:] or filter(
        None, [layers.get("profile").value]
    ):
        path = os.path.join(own_folder(env), f"{profile}.config.toml")
        # Older versions keep their profiles in config.toml.
        layers += [
            layers[-1]._replace(settings=layers.merged("profiles", profile)),
            file_layer(path, env),
        ]
    layers += (Layer("-c", _override(each)) for each in overrides)
    return layers


def file_layer(path: str, env: Environment) -> Layer:
    settings = read_settings(path, parse_toml, "model_provider|base_url")
    return Layer(path, settings, is_moved_into_project(path, env, "CODEX_HOME"))


def _override(text: str) -> dict[str, Any]:
    """As Codex reads `-c a.b=value`: the value is TOML, or else plain text."""
    name, _, written = text.partition("=")
    try:
        value = parse_toml(f"value = {written}")["value"]
    except (ValueError, RecursionError):
        value = written.strip().strip("\"'")
    for key in reversed(name.strip().split(".")):
        value = {key: value}
    return table(value)


def own_folder(env: Environment) -> str:
    return folder_of(env, "CODEX_HOME", ".codex")


def parse_toml(text: str) -> dict[str, Any]:
    import tomllib  # Slow to load, and every session and server loads this profile.

    return tomllib.loads(text)
