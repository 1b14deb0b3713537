"""Addresses, as people type them and as URLs spell them."""

from urllib.parse import urlsplit


def check_base_url(text: str) -> str:
    """The URL without its last slash. The error doesn't quote it, as it may hold a password."""
    url = text.strip().rstrip("/")
    if not is_whole_url(url) or any(char in url for char in "?#") or "@" in urlsplit(url).netloc:
        raise ValueError("must be an http:// or https:// address, with no query, user or password")
    return url


def is_whole_url(url: str) -> bool:
    """Whether an HTTP client could connect to it as it is."""
    try:
        parts = urlsplit(url)
        has_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and url.isprintable() and " " not in url


def bracketed(host: str) -> str:
    """A host as it is written before a port, where an IPv6 address needs brackets."""
    return f"[{host}]" if ":" in host else host
