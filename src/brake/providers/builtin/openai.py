"""OpenAI's own API, and the origin that serves ChatGPT's subscribers."""

from brake.core.quirks import Quirks
from brake.providers.builtin.compatible import VERSIONS
from brake.providers.builtin.endpoints import (
    CHAT,
    COMPACTION,
    COMPLETIONS,
    EMBEDDINGS,
    OPENAI_MEDIA,
    RESPONSES,
)
from brake.providers.descriptor import FREE, BarePaths, Descriptor, Endpoint, Login, Plan

_QUIRKS = Quirks(normalizes=False, stores_reasoning=True, chat_limits=("max_completion_tokens", "max_tokens"))
# They keep or check something, and run no paid model. A thread's runs do.
_FREE_POSTS = (
    *("/responses/input_tokens", "/moderations", "/traces/ingest", "/conversations", "/conversations/*"),
    *("/assistants", "/assistants/*", "/threads", "/threads/{id:thread_[^/]+}", "/threads/*/messages"),
    *("/threads/*/messages/*", "/chat/completions/{id:chatcmpl-[^/]+}"),
)
_BARE = ("chat/completions", "responses", "embeddings", "models", "files", "vector_stores", "batches")

OPENAI = Descriptor(
    id="openai",
    prefix="openai",
    base_url="https://api.openai.com",
    endpoints=(
        CHAT,
        RESPONSES._replace(counter="/responses/input_tokens"),
        COMPACTION._replace(counter="/responses/input_tokens"),
        COMPLETIONS._replace(format="openai.completions"),
        EMBEDDINGS,
        *OPENAI_MEDIA,
        *(Endpoint("POST", path, FREE) for path in _FREE_POSTS),
    ),
    error_shape="openai",
    other_hosts=("*.api.openai.com",),
    key_variables=("OPENAI_API_KEY",),
    key_aliases=("CODEX_API_KEY",),
    key_shapes=(("an OpenAI key", "sk-(?:proj|svcacct|admin)-"),),
    base_url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    header_variables=("OPENAI_CUSTOM_HEADERS",),
    client_path="/v1",
    bare_paths=BarePaths(tuple(f"/v1/{start}" for start in _BARE), method="POST"),
    untouched=(r"GET /(?:auth|profile|v1/me)(?:/.*)?",),
    versions=VERSIONS,
    regional_url=r"https://\w+\.api\.openai\.com(?:[:/]|$)",
    quirks=_QUIRKS,
)

_PLAN = Plan(
    token="(?!sk-)",
    prefix="x-codex-",
    window=r"((?:[a-z0-9_-]{1,24}-)?(?:primary|secondary))-(?:used-percent|window-minutes|reset-at)$",
    used="used-percent",
    resets_at="reset-at",
    resets_after="reset-after-seconds",
    minutes="window-minutes",
    # Credits pay only once a window is full, so an account may have them.
    covered_if=(("credits-has-credits", "|true|false"), ("rate-limit-reached-type", "")),
    refused_if=(("credits-has-credits", "|false"),),
    holder_claims=(("sub",), ("https://api.openai.com/auth", "chatgpt_account_id")),
)

# Where Codex goes on a ChatGPT login. Its calls are charged at OpenAI's list prices.
CHATGPT = Descriptor(
    id="openai",
    prefix="chatgpt",
    base_url="https://chatgpt.com/backend-api/codex",
    endpoints=(RESPONSES, COMPACTION),
    error_shape="openai",
    login=Login("openai", "chatgpt-account-id"),
    untouched=(
        r"GET /(?!backend-api/codex/(?:responses|realtime)).*",
        r"POST /(?:api/auth|ces|cdn-cgi)/.*",
        r"POST /backend-api/(?:codex|wham)/(?:analytics-events|turn-costs|statsig)(?:/.*)?",
        r"\w+ /backend-api/wham/(?:accounts|agent-identities|profiles|security-setup|settings|usage)(?:/.*)?",
        r"\w+ /backend-api/(?:wham/apps|ps|plugins|connectors)(?:/.*)?",  # The user's apps and plugins.
    ),
    versions=VERSIONS._replace(root=""),
    # It is reported to reject an output limit, and which models a login may use depends on its plan.
    quirks=_QUIRKS._replace(takes_output_limit=False, allows_downgrade=False),
    plan=_PLAN,
)
