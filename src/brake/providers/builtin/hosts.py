"""The hosts that speak OpenAI's or Anthropic's formats. Each is one entry.

A call may have the version that its host uses, a plain `/v1` or none, as clients differ in what they add.
"""

from brake.core.quirks import Quirks
from brake.providers.builtin.compatible import ANTHROPIC_ROUTES, VERSIONS, compatible, messages_under, under
from brake.providers.builtin.endpoints import CHAT, COMPLETIONS, EMBEDDINGS, RESPONSES
from brake.providers.descriptor import FREE, Descriptor, Endpoint, Versions

_MAX_TOKENS_ONLY = Quirks(chat_limits=("max_tokens",))
_NO_STREAM_OPTIONS = _MAX_TOKENS_ONLY._replace(always_reports_usage=True)
_NEWER_LIMIT = Quirks(chat_limits=("max_completion_tokens", "max_tokens"))
_ROUTER = Quirks(always_reports_usage=True, is_router=True, states_cost=True)


def _rooted(root: str, in_path: str) -> Versions:
    return VERSIONS._replace(root=root, in_path=in_path)


def _host(id: str, base_url: str, stem: str, *endpoints: Endpoint) -> Descriptor:
    """`stem` starts its variables' names. Hosts' own SDKs read `_BASE_URL`, and LiteLLM `_API_BASE`."""
    return compatible(id, base_url, *endpoints)._replace(
        key_variables=(f"{stem}_API_KEY",), base_url_variables=(f"{stem}_BASE_URL", f"{stem}_API_BASE")
    )


OPENROUTER = _host(
    "openrouter",
    "https://openrouter.ai",
    "OPENROUTER",
    *(CHAT, RESPONSES, COMPLETIONS, EMBEDDINGS, *ANTHROPIC_ROUTES),
)._replace(
    key_shapes=(("an OpenRouter key", "sk-or-"),),
    client_path="/api/v1",
    untouched=(r"GET /(?!api/|v1/).*", "POST /api/v1/auth/keys"),  # Its website, and its sign-in.
    versions=VERSIONS._replace(root="/api/v1"),
    quirks=_ROUTER._replace(open_ended_suffixes=("online", "nitro", "exacto"), plain_suffixes=("floor",)),
)

DEEPSEEK = _host(
    "deepseek",
    "https://api.deepseek.com",
    "DEEPSEEK",
    *(CHAT, RESPONSES, *under("/beta", CHAT, COMPLETIONS), *messages_under("/anthropic/v1")),
    Endpoint("GET", "/user/balance", FREE, takes_body=False, root=""),
)._replace(client_path="", quirks=_MAX_TOKENS_ONLY)

GROQ = _host("groq", "https://api.groq.com", "GROQ", CHAT, RESPONSES, EMBEDDINGS)._replace(
    key_shapes=(("a Groq key", "gsk_"),),
    client_path="",
    versions=_rooted("/openai/v1", "(?:/openai)?/v1"),
    quirks=_NEWER_LIMIT,
)

MISTRAL = _host(
    "mistral",
    "https://api.mistral.ai",
    "MISTRAL",
    *(CHAT, RESPONSES, EMBEDDINGS),
    Endpoint("POST", "/fim/completions", "mistral.fim"),
    Endpoint("POST", "/responses/input_tokens", FREE),
)._replace(other_hosts=("api.eu.mistral.ai", "api.us.mistral.ai"), quirks=_NO_STREAM_OPTIONS)

X_AI = _host(
    "x-ai",
    "https://api.x.ai",
    "XAI",
    *(CHAT, RESPONSES, *ANTHROPIC_ROUTES),
    Endpoint("POST", "/tokenize-text", FREE),
)._replace(
    other_hosts=("*.api.x.ai",),
    key_shapes=(("an xAI key", "xai-"),),
    quirks=Quirks(open_ended_models="^(?!.*non-reasoning)", states_cost=True),
)

TOGETHER = _host("together", "https://api.together.ai", "TOGETHER", CHAT, COMPLETIONS, EMBEDDINGS)._replace(
    other_hosts=("api.together.xyz",),
    key_aliases=("TOGETHERAI_API_KEY", "TOGETHER_AI_API_KEY"),
    base_url_variables=("TOGETHER_BASE_URL", "TOGETHER_AI_API_BASE"),
    client_path="",
    quirks=_NO_STREAM_OPTIONS,
)

FIREWORKS = _host(
    "fireworks",
    "https://api.fireworks.ai",
    "FIREWORKS",
    *(CHAT, RESPONSES, COMPLETIONS, EMBEDDINGS, *ANTHROPIC_ROUTES),
    Endpoint("GET", "/accounts{rest:(?:/.*)?}", FREE, takes_body=False, root="/v1"),
)._replace(
    key_aliases=("FIREWORKS_AI_API_KEY",),
    client_path="",
    versions=_rooted("/inference/v1", "(?:/inference)?/v1"),
)

CEREBRAS = _host("cerebras", "https://api.cerebras.ai", "CEREBRAS", CHAT, COMPLETIONS)._replace(
    key_shapes=(("a Cerebras key", "csk-"),), client_path="", quirks=_NEWER_LIMIT
)

MOONSHOT = _host(
    "moonshotai",
    "https://api.moonshot.ai",
    "MOONSHOT",
    *(CHAT, *messages_under("/anthropic/v1")),
    Endpoint("POST", "/tokenizers/estimate-token-count", FREE),
)._replace(other_hosts=("api.moonshot.cn",))

ZAI = _host(
    "zai",
    "https://api.z.ai",
    "ZAI",
    *(CHAT, EMBEDDINGS, *under("/api/coding/paas/v4", CHAT), *messages_under("/api/anthropic/v1")),
    Endpoint("POST", "/tokenizer", FREE),
)._replace(
    client_path="/api/paas/v4", versions=_rooted("/api/paas/v4", "/api/paas/v4|/v1"), quirks=_MAX_TOKENS_ONLY
)

MINIMAX = _host(
    "minimax",
    "https://api.minimax.io",
    "MINIMAX",
    *(CHAT, CHAT._replace(path="/text/chatcompletion_v2"), *messages_under("/anthropic/v1")),
)._replace(other_hosts=("api.minimaxi.com",))

PERPLEXITY = _host(
    "perplexity",
    "https://api.perplexity.ai",
    "PERPLEXITY",
    *(CHAT._replace(root=""), CHAT._replace(path="/sonar"), RESPONSES, RESPONSES._replace(path="/agent")),
    EMBEDDINGS._replace(quirks=Quirks(states_cost=True)),
)._replace(
    key_aliases=("PERPLEXITYAI_API_KEY",),
    key_shapes=(("a Perplexity key", "pplx-"),),
    client_path="",
    # Searches, citations and research are billed beyond any limit.
    quirks=_NO_STREAM_OPTIONS._replace(open_ended_models=".", states_cost=True),
)

VERCEL = compatible(
    "vercel", "https://ai-gateway.vercel.sh", CHAT, RESPONSES, EMBEDDINGS, *ANTHROPIC_ROUTES
)._replace(
    key_variables=("AI_GATEWAY_API_KEY",),
    key_aliases=("VERCEL_AI_GATEWAY_API_KEY",),
    base_url_variables=("VERCEL_AI_GATEWAY_API_BASE",),
    quirks=_ROUTER._replace(always_reports_usage=False, reasoning_billed_twice=("openai/",)),
)

# Under a partner's name, the router takes that partner's own paths.
_PARTNER = r"/{partner:(?!v\d)[\w-]+}{own_root:(?:/[\w.-]+)*}"

HUGGING_FACE = compatible(
    "huggingface", "https://router.huggingface.co", CHAT, RESPONSES, *under(_PARTNER, CHAT, EMBEDDINGS)
)._replace(
    served_by="brake.providers.hosts:HuggingFace",
    key_variables=("HF_TOKEN",),
    key_aliases=("HUGGINGFACE_API_KEY",),
)

HOSTS = (
    OPENROUTER,
    DEEPSEEK,
    GROQ,
    MISTRAL,
    X_AI,
    TOGETHER,
    FIREWORKS,
    CEREBRAS,
    MOONSHOT,
    ZAI,
    MINIMAX,
    PERPLEXITY,
    VERCEL,
    HUGGING_FACE,
)
