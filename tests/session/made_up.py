"""A provider and an agent that Brake does not have: all that it takes to add each.

The agent, `wren`, ignores base URL variables and calls the address after `--endpoint`.
"""

import os

from brake.agents.carrying_on import Flags, Resuming
from brake.agents.profile import Endpoint, Files, Profile, Refusals
from brake.agents.reading import folder_of, read_settings
from brake.providers.builtin.compatible import compatible


def descriptor(base_url):
    return compatible("acme", base_url)._replace(
        key_variables=("ACME_API_KEY",),
        key_shapes=(("an Acme key", "acme-"),),
        base_url_variables=("ACME_BASE_URL",),
    )


def files(env):
    folder = folder_of(env, "WREN_HOME", ".wren")
    return Files([f"{folder}/settings.json"], logins=[f"{folder}/login.json"], state_folders=[folder])


def endpoints(env):
    for path in files(env).settings:
        if url := read_settings(path).get("endpoint"):
            yield Endpoint("endpoint", path, url)


def connect(args, env, connection):
    return ["--endpoint", connection.base_urls["acme"], *args]


PROFILE = Profile(
    name="wren",
    title="Wren",
    package="@acme/wren",
    user_agent="wren-cli",
    session_header="x-wren-session",
    refusals=Refusals(stopping_status=lambda status, headers: 409),
    files=files,
    endpoints=endpoints,
    connect=connect,
    resuming=Resuming(lambda flags, conversation, headless: ["--again"], lambda args: True, Flags(), Flags()),
)


def run_brake_with_both():
    from brake.agents.registry import PROFILES
    from brake.providers.builtin import BUILT_IN

    BUILT_IN.append(descriptor(os.environ["FAKE_PROVIDER_URL"]))
    PROFILES.append(PROFILE)
    from brake.cli import brake

    brake()
