"""The hosts that speak OpenAI's formats. Each is one entry."""

from brake.core.quirks import Quirks
from brake.providers.builtin.endpoints import CHAT, EMBEDDINGS, RESPONSES, model_list
from brake.providers.descriptor import Descriptor, Endpoint, Versions

# OpenAI's own SDK adds no version, so gateways have theirs anywhere in the path.
VERSIONS = Versions(in_base_url=r"/v\d\w*(?:/|$)")


def compatible(id: str, base_url: str, *endpoints: Endpoint) -> Descriptor:
    """A host with these paid routes, or with none named all of OpenAI's. `_replace` sets other fields."""
    paid = endpoints or (CHAT, RESPONSES, EMBEDDINGS)
    return Descriptor(
        id, id, base_url, (*paid, *model_list()), error_shape="openai", client_path="/v1", versions=VERSIONS
    )


_ROUTED_CHAT = CHAT._replace(
    quirks=Quirks(
        open_ended_suffixes=("online", "nitro", "exacto"),
        plain_suffixes=("floor",),
        always_reports_usage=True,
        is_router=True,
        states_cost=True,
    )
)

HOSTS = (
    compatible("openrouter", "https://openrouter.ai", _ROUTED_CHAT, EMBEDDINGS)._replace(
        key_variables=("OPENROUTER_API_KEY",),
        key_shapes=(("an OpenRouter key", "sk-or-"),),
        base_url_variables=("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"),
        client_path="/api/v1",
        versions=VERSIONS._replace(root="/api/v1"),
    ),
    compatible("deepseek", "https://api.deepseek.com", CHAT)._replace(
        key_variables=("DEEPSEEK_API_KEY",),
        base_url_variables=("DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"),
        client_path="",
        quirks=Quirks(chat_limits=("max_tokens",)),
    ),
)
