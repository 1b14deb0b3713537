"""Puts a credential that Brake lends on a request.

A scheme runs after every other edit, so it may sign the request's bytes. It is async, since it may first
have to fetch a token.
"""

import re
from collections.abc import Awaitable, Callable

from brake.providers.auth import keys, sigv4
from brake.providers.auth.request import UpstreamRequest
from brake.providers.descriptor import Auth, Descriptor

__all__ = ["SCHEMES", "UpstreamRequest", "authorize"]

SCHEMES: dict[str, Callable[[Auth, str, UpstreamRequest], Awaitable[None]]] = {
    "header": keys.in_header,
    "query": keys.in_query,
    "none": keys.nowhere,
    "sigv4": sigv4.bearer_instead,
}


async def authorize(
    descriptor: Descriptor, secret: str, request: UpstreamRequest, *, as_bearer: bool
) -> None:
    """`as_bearer` sends the secret as a bearer token, whatever the provider's own scheme is."""
    request.query = [pair for pair in request.query if pair[0] not in descriptor.key_parameters]
    own = descriptor.path_keys
    auth = own.auth if own and request.path.startswith(own.starts) else descriptor.auth
    takes_only_bearer = auth.bearer_paths and re.search(auth.bearer_paths, request.path)
    if as_bearer or takes_only_bearer or secret.startswith(auth.bearer_keys):
        auth = Auth()
    await SCHEMES[auth.scheme](auth, secret, request)
