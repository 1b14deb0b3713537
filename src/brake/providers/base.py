"""The names that the proxy still imports from here."""

from brake.core.quirks import ErrorShape as ErrorStyle
from brake.providers.auth import UpstreamRequest
from brake.providers.provider import Provider

__all__ = ["ErrorStyle", "Provider", "UpstreamRequest"]
