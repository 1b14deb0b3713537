"""The descriptors in force under the user's settings. Sessions read them too, so this imports little."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from brake.providers.builtin import BUILT_IN
from brake.providers.builtin.anthropic import ANTHROPIC
from brake.providers.builtin.gemini import GEMINI
from brake.providers.builtin.openai import OPENAI
from brake.providers.descriptor import Descriptor
from brake.providers.setup import Setup

_SPEAKS_LIKE = {"openai": OPENAI, "anthropic": ANTHROPIC, "gemini": GEMINI}
# A user's server or custom API takes the place of a built-in model provider with its id, except of these.
_RESERVED = frozenset({"anthropic", "openai", "gemini", "openrouter", "deepseek"})


def descriptors(setups: Mapping[str, Setup], custom_ids: Collection[str] = ()) -> list[Descriptor]:
    """The built-in providers and the user's servers. No two share an id, or they would share a key."""
    servers = {id: setup for id, setup in setups.items() if setup.format}
    built_in = [
        each.without_counters() if each.prefix in servers else each
        for each in BUILT_IN
        if each.id in _RESERVED or not each.is_model_api or not (each.id in servers or each.id in custom_ids)
    ]
    taken = {*custom_ids, *(name for each in built_in for name in (each.id, each.prefix))}
    return [*built_in, *(own_server(id, setup) for id, setup in servers.items() if id not in taken)]


def own_server(id: str, setup: Setup) -> Descriptor:
    """It has the routes of the provider whose format it speaks, and none of that provider's quirks."""
    like = _SPEAKS_LIKE[setup.format]
    server = Descriptor(
        id,
        id,
        setup.base_url,
        like.endpoints,
        error_shape=like.error_shape,
        client_path=like.client_path,
        versions=like.versions,
        auth=like.auth,
        needs_key=False,
    )
    return server.without_counters()


def from_variable(descriptor: Descriptor, value: str) -> str:
    """A base-URL variable's value as a URL. For a local server it may be just where that server listens."""
    value, port = value.strip(), urlsplit(descriptor.base_url).port
    if port is None:
        return value
    if "://" not in value:
        address, slash, path = value.partition("/")
        address = f"[{address}]" if address.count(":") > 1 and "[" not in address else address
        value = f"http://{address}{'' if re.search(r':[0-9]+$', address) else f':{port}'}{slash}{path}"
    return re.sub(r"(?<=://)(?:0\.0\.0\.0|\[::\]|(?=:))(?=[:/]|$)", "127.0.0.1", value)


def base_url(descriptor: Descriptor, given: str) -> str:
    """The origin alone, if the URL names just one of a host's APIs, so that its others are in reach too."""
    parts = urlsplit(given)
    roots = {descriptor.versions.root, *(each.root for each in descriptor.endpoints if each.root)}
    paths = {root.removesuffix(version) for root in roots for version in ("", "/v1")}
    if parts.netloc not in descriptor.hosts and descriptor.needs_key:
        paths.discard("/v1")  # A gateway keeps every format there.
    return f"{parts.scheme}://{parts.netloc}" if given and parts.path.rstrip("/") in paths else given
