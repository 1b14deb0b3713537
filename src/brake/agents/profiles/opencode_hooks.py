"""Gives opencode the wrap-up plugin. It loads the plugins of all its settings, so the user's own stay."""

import os
from typing import Any

from brake.agents import notice
from brake.agents.arguments import has_flag
from brake.agents.connection import Connection
from brake.agents.profile import Environment
from brake.agents.reading import switched_on

PLUGIN = os.path.join(os.path.dirname(__file__), "opencode_plugin.mjs")


def added(
    config: dict[str, Any], args: list[str], env: Environment, connection: Connection
) -> dict[str, Any]:
    if has_flag(args, "--pure") or switched_on(env.get("OPENCODE_PURE")):
        switch = "--pure" if has_flag(args, "--pure") else "OPENCODE_PURE"
        notice.warn_untold("opencode", f"{switch} turns its plugins off")
        return config
    from pathlib import Path  # Slow to load, for a shim.

    address, folder = Path(PLUGIN).as_uri(), Path(connection.folder)
    own = config["plugin"] if isinstance(config.get("plugin"), list) else []
    others = [each for each in own if not (isinstance(each, list) and address in each)]
    options = {"notice": str(folder / notice.NOTICE), "told": str(folder / notice.TOLD)}
    return config | {"plugin": [*others, [address, options]]}
