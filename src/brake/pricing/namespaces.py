"""Whose prices a call pays: a provider's id, and after an `@` the zone that the call runs in."""

from brake.core import model_names
from brake.pricing.overlay import overlay

GATEWAY = "(gateway)"
"""A host that Brake doesn't know. As a zone, the provider's own prices and the user's for it come first."""
FREE = "(free)"
"""A server of the user's own. As a zone, it leaves the user's prices for that provider in force."""


def zoned(namespace: str, zone: str) -> str:
    """`zone` takes the place of any that the namespace has, except that a free server is free anywhere."""
    provider, _, current = namespace.partition("@")
    return f"{provider}@{zone}" if zone and current != FREE else namespace


def split(namespace: str) -> tuple[str, str]:
    provider, _, zone = namespace.lower().partition("@")
    return provider, zone


def zones_of(provider: str) -> list[str]:
    return list(overlay().terms(provider).zones)


def bedrock_zone(model: str, default: str) -> str:
    """The zone that a Bedrock id names by its prefix, as `global.` does."""
    area = model_names.bedrock_area(model)
    if not area:
        return default
    return area if area in ("global", "us-gov") else "regional"


def bedrock_namespace(model: str, region: str) -> str:
    """A reply names its model without the prefix, so the namespace has to carry the request's zone."""
    in_gov_cloud = region.startswith("us-gov-")
    return zoned("bedrock", "us-gov" if in_gov_cloud else bedrock_zone(model, "regional"))
