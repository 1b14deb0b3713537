"""Where a session's calls go. Shims load this on every start, so it imports only the standard library."""

from typing import NamedTuple

KEY_HEADER = "X-Brake-Key"

# What each provider's clients expect in a base URL, after the proxy's address.
BASE_PATHS = {
    "anthropic": "/anthropic",
    "openai": "/openai/v1",
    "gemini": "/gemini",
    "openrouter": "/openrouter/api/v1",
    "deepseek": "/deepseek",
    "exa": "/exa",
}


class Route(NamedTuple):
    url: str
    """The proxy."""
    key: str
    """The session key."""
    held: list[str]
    """The providers whose credential Brake puts in place of the session key."""
    compatible: list[str]
    """The OpenAI-compatible servers that the settings name."""
    folder: str
    """A private folder that lasts as long as the session."""

    def base_url(self, provider: str) -> str:
        return self.url + BASE_PATHS.get(provider, f"/{provider}/v1")

    def with_key_header(self, headers: str, separator: str = "\n") -> str:
        """A list of `Name: value` headers, with the session key added once."""
        others = (
            header
            for header in headers.split(separator)
            if header.strip() and header.partition(":")[0].strip().lower() != KEY_HEADER.lower()
        )
        return separator.join([*others, f"{KEY_HEADER}: {self.key}"])
