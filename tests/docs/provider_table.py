"""Makes the table in docs/providers.md. scripts/provider-table writes it, and a test fails if it is stale."""

import re
from pathlib import Path

from brake.providers.builtin import BUILT_IN
from brake.providers.descriptor import FREE

PAGE = Path(__file__).parents[2] / "docs/providers.md"
HEAD = "| Prefix | Goes to | Key | Base URL variable | Metered routes |"


def listed(names, between=", "):
    return between.join(f"`{name}`" for name in dict.fromkeys(names))


def route(provider, endpoint):
    """Its path on the provider, with each captured part by name."""
    root = provider.versions.root if endpoint.root is None else endpoint.root
    path = re.sub(r"\{\w+:([\w|]+)\}", lambda part: choices(part[1]), endpoint.path)
    path = re.sub(r"\{(\w+):[^{}]+\}", r"{\1}", path)
    is_whole = provider.id == "azure" or path.startswith("/model/")  # These have no version before them.
    return path if is_whole else root + path


def choices(pattern):
    return "{" + pattern.replace("|", ",") + "}" if "|" in pattern else pattern


def row(provider):
    metered = (each for each in provider.endpoints if each.format != FREE)
    cells = (
        f"`{provider.login.prefix}`, with a login" if provider.login else f"`{provider.prefix}`",
        f"`{provider.base_url.removeprefix('https://')}`",
        listed(provider.key_variables, "<br>"),
        listed(provider.base_url_variables, "<br>"),
        listed(route(provider, each) for each in metered),
    )
    return f"| {' | '.join(cells)} |\n"


def page():
    rows = "".join(row(each) for each in BUILT_IN if each.is_model_api)
    table = f"{HEAD}\n|---|---|---|---|---|\n{rows}"
    return re.sub(r"^\| Prefix \|.*\n(?:\|.*\n)*", lambda _: table, PAGE.read_text(), count=1, flags=re.M)


if __name__ == "__main__":
    PAGE.write_text(page())
