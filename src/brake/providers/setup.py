"""What the user's settings, or a session, say about one provider."""

from collections.abc import Mapping
from typing import NamedTuple


class Setup(NamedTuple):
    base_url: str = ""
    """Empty for the provider's own."""
    format: str = ""
    """For a server of the user's own: whose API it speaks."""
    free: bool = False
    models: Mapping[str, str] = {}
    """The model behind each deployment or profile whose name does not tell."""
    served_as: str = ""
    """For a gateway that a session found: the prefix of the provider whose scope and prices it has."""
    key_variable: str | None = None
    """The one variable whose key may be lent to it, or empty for none. None if it is lent its provider's."""
