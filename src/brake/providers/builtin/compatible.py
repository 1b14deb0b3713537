"""The makings of a host that speaks other providers' formats."""

from brake.providers.builtin.endpoints import CHAT, EMBEDDINGS, MESSAGES, RESPONSES, model_list
from brake.providers.descriptor import FREE, Descriptor, Endpoint, Versions

# OpenAI's own SDK adds no version, so gateways have theirs anywhere in the path.
VERSIONS = Versions(in_base_url=r"/v\d\w*(?:/|$)")

# Clients may ask a host to count. Brake does not, as some such counts leave out `system` and `tools`.
ANTHROPIC_ROUTES = (MESSAGES, Endpoint("POST", "/messages/count_tokens", FREE))


def compatible(id: str, base_url: str, *endpoints: Endpoint) -> Descriptor:
    """A host with these routes, or with none named OpenAI's usual ones. `_replace` sets other fields."""
    paid = endpoints or (CHAT, RESPONSES, EMBEDDINGS)
    return Descriptor(
        id, id, base_url, (*paid, *model_list()), error_shape="openai", client_path="/v1", versions=VERSIONS
    )


def under(root: str, *endpoints: Endpoint) -> tuple[Endpoint, ...]:
    """The routes of a second API on a host, which a call reaches by writing its whole path."""
    return tuple(each._replace(path=root + each.path, root="") for each in endpoints)


def messages_under(root: str) -> tuple[Endpoint, ...]:
    """Anthropic's routes on a host that keeps them apart. A plain `/v1/messages` is sent there too."""
    return (*(each._replace(root=root) for each in ANTHROPIC_ROUTES), *under(root, *ANTHROPIC_ROUTES))
