"""Azure OpenAI and Microsoft Foundry. `clouds.azure` finds each call's resource and model."""

from brake.core.quirks import Quirks
from brake.providers.builtin.endpoints import (
    CHAT,
    COMPACTION,
    COMPLETIONS,
    EMBEDDINGS,
    MESSAGES,
    OPENAI_MEDIA,
    RESPONSES,
)
from brake.providers.descriptor import FREE, Auth, Descriptor, Endpoint, PathKeys

OPENAI_URL_VARIABLES = ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE")
CLAUDE_URL_VARIABLE = "ANTHROPIC_FOUNDRY_BASE_URL"
CLAUDE_RESOURCE_VARIABLE = "ANTHROPIC_FOUNDRY_RESOURCE"
OPENAI_KEY_VARIABLES = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY")
CLAUDE_KEY_VARIABLES = ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN")

_KEY_VARIABLES = (*OPENAI_KEY_VARIABLES, *CLAUDE_KEY_VARIABLES)
_ENTRA_TOKENS = ("eyJ",)  # How a JSON Web Token begins.
_CLAUDE_COUNTER = "/anthropic/v1/messages/count_tokens"
_OTHERS = (COMPLETIONS._replace(format="openai.completions"), EMBEDDINGS, *OPENAI_MEDIA)
_DEPLOYMENT = "/openai/deployments/{model:[^/]+}"


def _under(root: str, *endpoints: Endpoint) -> tuple[Endpoint, ...]:
    return tuple(each._replace(path=root + each.path) for each in endpoints)


AZURE = Descriptor(
    id="azure",
    prefix="azure",
    base_url="https://resource.openai.azure.com",  # Never called: each customer has a resource of their own.
    endpoints=(
        *_under("/openai/v1", CHAT, RESPONSES, COMPACTION, *_OTHERS),
        *_under(_DEPLOYMENT, CHAT, *_OTHERS),
        *_under("/openai", RESPONSES, COMPACTION),
        *_under("/models", CHAT, EMBEDDINGS),
        *_under("/anthropic/v1", MESSAGES._replace(counter=_CLAUDE_COUNTER, quirks=Quirks())),
        Endpoint("POST", _CLAUDE_COUNTER, FREE),
    ),
    error_shape="openai",
    other_hosts=("*.openai.azure.com", "*.services.ai.azure.com", "*.cognitiveservices.azure.com"),
    served_by="brake.providers.clouds.azure:Azure",
    key_variables=_KEY_VARIABLES,
    shared_key_variables=_KEY_VARIABLES[1:],  # Clients refuse, or change their ways, if several are set.
    base_url_variables=(*OPENAI_URL_VARIABLES, CLAUDE_URL_VARIABLE),
    bearer_variable="AZURE_OPENAI_AD_TOKEN",
    auth=Auth("header", "api-key", "", _ENTRA_TOKENS),
    path_keys=PathKeys(
        ("/anthropic/", "/v1/messages"), CLAUDE_KEY_VARIABLES, Auth("header", "x-api-key", "", _ENTRA_TOKENS)
    ),
    key_headers=("authorization", "api-key", "x-api-key", "ocp-apim-subscription-key"),
    key_parameters=("api-key", "subscription-key"),
    quirks=Quirks(stores_reasoning=True, chat_limits=("max_completion_tokens", "max_tokens")),
)
