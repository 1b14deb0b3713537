"""The requests to a metered host that go on untouched: sign-in, account and telemetry routes, and web pages.

Only a listed route passes, and only in its plain spelling. Any other takes the path of a call, where one that
may bill and has no price is refused.
"""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote, urlsplit

from brake.core import ids
from brake.providers.metered_hosts import Site

# A server may read any of these as another path, or as another method.
_AMBIGUOUS_PATH = re.compile(r"/\.\.?(?:/|$)|//|[\\%;#\x00-\x20]|[^\x00-\x7e]")
_METHOD_IN_QUERY = re.compile(r"(?:^|&)(?:\$[^=&]*|_|x-[^=&]*)method", re.IGNORECASE)
_MODEL_ROUTE = re.compile(
    r"/(?:completions|responses|messages|embeddings|images/\w+|audio/\w+|invoke[\w-]*|converse[\w-]*)/?$"
    r"|:\w*(?:generate|predict|embed)\w*$",
    re.IGNORECASE,
)
ROUTE_OVERRIDES = (
    *("x-http-method-override", "x-http-method", "x-method-override"),
    *("x-original-url", "x-rewrite-url"),
)
"""Headers that make some servers run another route than the request's first line names."""


def passes(sites: Sequence[Site], method: str, target: str, headers: Mapping[str, str]) -> bool:
    """`sites` are the providers at the request's host, and `target` is its path and query as they came."""
    raw_path, _, query = target.partition("?")
    path = unquote(raw_path)
    if not sites or _AMBIGUOUS_PATH.search(path):
        return False
    if not all(_leaves_alone(site, method, path) for site in sites):
        return False
    return not _METHOD_IN_QUERY.search(unquote(query)) and not any(
        name in headers for name in ROUTE_OVERRIDES
    )


def gateway_origin(base_url: str) -> str:
    """What any key's holder may know of a gateway's address, whose path may hold a secret."""
    parts = urlsplit(base_url)
    return (
        f"https://{parts.netloc.rpartition('@')[2]}{_area(parts.path) if _has_own_area(parts.path) else ''}"
    )


def _area(path: str) -> str:
    """A digest of a path's first segment, which can be compared without showing a secret in it."""
    return "/" + ids.digest(_first_segment(path))


def _first_segment(path: str) -> str:
    return unquote(path).lower().removeprefix("/").partition("/")[0]


def _has_own_area(base_path: str) -> bool:
    """A gateway at the root, or under a bare version, has the whole host."""
    return not re.fullmatch(r"(?:v\d\w*)?", _first_segment(base_path))


def _leaves_alone(site: Site, method: str, path: str) -> bool:
    if site.descriptor is None or site.is_chosen:
        # A company's gateway may share its host with anything, such as its git server.
        if not _has_own_area(site.base_path):
            return False
        area = _area(site.base_path) if site.descriptor else site.base_path
        return _area(path) != area and not _MODEL_ROUTE.search(path)
    line = f"{'GET' if method in ('HEAD', 'OPTIONS') else method} {path}"
    return any(re.fullmatch(route, line) for route in site.descriptor.untouched)
