"""Addresses that people type."""

from urllib.parse import urlsplit


def check_base_url(text: str) -> str:
    """The URL without its last slash. The error doesn't quote it, as it may hold a password."""
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or any(char in url for char in "?# ") or "@" in parts.netloc:
        raise ValueError("must be an http:// or https:// address, with no query, user or password")
    return url
