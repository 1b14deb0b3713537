"""An agent's settings as layers that override each other, each of which knows where it came from."""

from typing import Any, NamedTuple

from brake.agents.connection import Connection, Gateway
from brake.agents.reading import table


class Layer(NamedTuple):
    source: str
    """A file, a flag or the environment, as a message would name it."""
    settings: dict[str, Any]
    in_project: bool = False


class Setting(NamedTuple):
    value: str = ""
    source: str = ""
    in_project: bool = False

    def through(self, connection: Connection, format: str, key_variable: str = "") -> str:
        """The address on Brake that leads to the gateway which this setting names."""
        url = self.value.strip()
        if url.startswith(f"{connection.url}/"):
            return url
        from brake.agents.gateways import address  # It loads every provider, which most shims need not.

        return address(connection, Gateway(url, format, self.source, self.in_project, key_variable))


class Layers(list[Layer]):
    """The weakest comes first."""

    def get(self, *path: str) -> Setting:
        """A value from the last layer that sets it. An empty one hides those before it too."""
        for layer in reversed(self):
            holder = table(layer.settings, *path[:-1])
            if path[-1] in holder:
                return Setting(str(holder[path[-1]] or ""), layer.source, layer.in_project)
        return Setting()

    def merged(self, *path: str) -> dict[str, Any]:
        """One table, with each entry from the last layer that has it."""
        return {name: value for layer in self for name, value in table(layer.settings, *path).items()}


def is_own_key(value: str) -> bool:
    """Whether it is a provider's or a gateway's key, rather than one of Brake's."""
    return bool(value.strip()) and not value.strip().startswith("sb_")
