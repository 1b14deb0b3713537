"""Tells which built-in provider an address belongs to. Shims load this, so it imports only descriptors."""

import re
from fnmatch import fnmatchcase
from hashlib import sha256
from urllib.parse import urlsplit

from brake.core.loopback import is_loopback
from brake.providers.builtin import BUILT_IN
from brake.providers.descriptor import Descriptor

BY_PREFIX = {each.prefix: each for each in BUILT_IN if each.is_model_api}
MAKERS = ("anthropic", "openai", "gemini")
"""The providers whose formats, and whose variables, gateways borrow."""
CLOUDS = ("bedrock", "vertex", "azure")
WHOLE_PATHS = (*CLOUDS, "ollama")
"""These read a call's whole path, from the origin on."""

_VERSION = re.compile(r"/v1(?:beta|alpha)?$")
_AZURE_ROOT = re.compile(r"(?<!/)/openai(?:/v1)?$")


def host_of(url: str) -> Descriptor | None:
    """The model provider that serves this address, if Brake knows it."""
    authority = _authority(url)
    for each in BY_PREFIX.values():
        patterns = (_authority(each.base_url), *each.other_hosts) if each.base_url else each.other_hosts
        if any(fnmatchcase(authority, one) and authority.count(".") == one.count(".") for one in patterns):
            return each
    return None


def owner(key_variable: str) -> str:
    """The id of the provider whose key that variable holds, if any."""
    return next((each.id for each in BUILT_IN if key_variable in each.key_names), "")


def is_usual_origin(url: str, host: Descriptor) -> bool:
    """Whether the URL has the provider's default origin. Its other hosts may be any customer's."""
    return url.partition(":")[0].lower() == host.base_url.partition(":")[0] and (
        _authority(url) == _authority(host.base_url)
    )


def is_own_address(url: str, key_variable: str) -> bool:
    host = host_of(url)
    return host is not None and host.id == owner(key_variable) and is_usual_origin(url, host)


def client_path(url: str, format: str) -> str:
    """The end of a gateway's URL that its client's base URL must keep, such as Azure's `/openai/v1`."""
    host = host_of(url)
    if host and host.prefix in WHOLE_PATHS:
        return urlsplit(url).path
    if format == "azure" and (root := _AZURE_ROOT.search(url)):  # Azure's routes are known by their root.
        return root[0]
    return version_of(url) if format == "ollama" else ""


def built_in_path(url: str) -> str:
    """The path on any Brake that leads to this address, or nothing if there is none."""
    host = host_of(url)
    if host is None or not is_usual_origin(url, host) or is_loopback(urlsplit(url).hostname or ""):
        return ""
    path = _VERSION.sub("", urlsplit(url).path)
    if any(each.path.startswith(path + "/") and each.root == "" for each in host.endpoints if path):
        return f"/{host.prefix}{urlsplit(url).path}"
    roots = {host.versions.root, *(each.root for each in host.endpoints if each.root is not None)}
    usual = {"", *(_VERSION.sub("", urlsplit(host.base_url).path + root) for root in roots)}
    return f"/{host.prefix}{version_of(url)}" if path in usual else ""


def version_of(url: str) -> str:
    """The version at the end of an address, which its client therefore does not add."""
    return found[0] if (found := _VERSION.search(url)) else ""


def digest(url: str) -> str:
    """The same for every spelling of one upstream. The address itself may hold a secret."""
    parts = urlsplit(url)
    return sha256(f"{parts.scheme}://{_authority(url)}{_VERSION.sub('', parts.path)}".encode()).hexdigest()[
        :32
    ]


def _authority(url: str) -> str:
    parts = urlsplit(url)
    name = (parts.hostname or "").removesuffix(".")
    usual_port = parts.port in (None, 443 if parts.scheme == "https" else 80)
    return ("localhost" if is_loopback(name) else name) + ("" if usual_port else f":{parts.port}")
