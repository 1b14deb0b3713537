"""Makes every Node.js process of a session use Brake's proxy, whatever its version or HTTP library."""

import json
from collections.abc import Mapping
from pathlib import Path

# Node refuses to start without a preload that it is told of, and a process may outlive its session. So this
# names the installed file, and not a copy in the session's folder.
PRELOAD = Path(__file__).with_suffix(".cjs")


def variables(environ: Mapping[str, str]) -> dict[str, str]:
    """To add to a child's environment. The user's own options are kept."""
    option = f"--require {json.dumps(str(PRELOAD), ensure_ascii=False)}"
    options = environ.get("NODE_OPTIONS", "")
    return {"NODE_OPTIONS": options if option in options else f"{option} {options}".strip()}
