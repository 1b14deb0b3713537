"""OpenAI's own API, and the origin that serves ChatGPT's subscribers."""

from brake.core.quirks import Quirks
from brake.providers.builtin.compatible import VERSIONS
from brake.providers.builtin.endpoints import CHAT, EMBEDDINGS, RESPONSES, model_list
from brake.providers.descriptor import FREE, BarePaths, Descriptor, Endpoint, Login

_QUIRKS = Quirks(normalizes=False, stores_reasoning=True, chat_limits=("max_completion_tokens", "max_tokens"))
_STORED_RESPONSE = (r"/responses/{id:resp_\w+}", r"/responses/{id:resp_\w+}/input_items")

OPENAI = Descriptor(
    id="openai",
    prefix="openai",
    base_url="https://api.openai.com",
    endpoints=(
        CHAT,
        RESPONSES._replace(counter="/responses/input_tokens"),
        EMBEDDINGS,
        Endpoint("POST", "/responses/input_tokens", FREE),
        Endpoint("POST", "/moderations", FREE),
        *(Endpoint(method, path, FREE) for method in ("GET", "DELETE") for path in _STORED_RESPONSE),
        *model_list(),
    ),
    error_shape="openai",
    other_hosts=("*.api.openai.com",),
    key_variables=("OPENAI_API_KEY",),
    key_aliases=("CODEX_API_KEY",),
    key_shapes=(("an OpenAI key", "sk-(?:proj|svcacct|admin)-"),),
    base_url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    header_variables=("OPENAI_CUSTOM_HEADERS",),
    client_path="/v1",
    bare_paths=BarePaths(
        ("/v1/chat/completions", "/v1/responses", "/v1/embeddings", "/v1/models"), method="POST"
    ),
    versions=VERSIONS,
    regional_url=r"https://\w+\.api\.openai\.com(?:[:/]|$)",
    quirks=_QUIRKS,
)

# Where Codex goes on a ChatGPT login. Its calls are charged at OpenAI's list prices.
CHATGPT = Descriptor(
    id="openai",
    prefix="chatgpt",
    base_url="https://chatgpt.com/backend-api/codex",
    endpoints=(RESPONSES, *model_list()),
    error_shape="openai",
    login=Login("openai", "chatgpt-account-id"),
    versions=VERSIONS._replace(root=""),
    # It is reported to reject an output limit, and which models a login may use depends on its plan.
    quirks=_QUIRKS._replace(takes_output_limit=False, allows_downgrade=False),
)
