"""The schemes that send a key as it is."""

from brake.providers.auth.request import UpstreamRequest
from brake.providers.descriptor import Auth


async def in_header(auth: Auth, secret: str, request: UpstreamRequest) -> None:
    request.headers[auth.name] = auth.value_prefix + secret


async def in_query(auth: Auth, secret: str, request: UpstreamRequest) -> None:
    request.query.append((auth.name, auth.value_prefix + secret))


async def nowhere(auth: Auth, secret: str, request: UpstreamRequest) -> None:
    """For an API that takes no key, even if one is stored under its name."""
