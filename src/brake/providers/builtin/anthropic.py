"""Anthropic's own API."""

from brake.providers.builtin.endpoints import MESSAGES, model_list
from brake.providers.descriptor import FREE, Auth, BarePaths, Descriptor, Endpoint, Plan

_LOGIN_TOKEN = "sk-ant-oat"
_PLAN = Plan(
    token=_LOGIN_TOKEN,
    prefix="anthropic-ratelimit-unified-",
    window=r"([0-9]{1,3}[mhd](?:[_-][a-z0-9_]{1,24})?)-(?:utilization|reset)$",
    used="utilization",
    resets_at="reset",
    full=1,
    covered_if=(
        ("status", "allowed|allowed_warning"),
        ("5h-status", "|allowed|allowed_warning"),
        ("7d-status", "|allowed|allowed_warning"),
        ("overage-in-use", "|false"),
        ("representative-claim", r"(?!.*overage$)\w*"),
    ),
    refused_if=(("status", "|rejected"), ("overage-in-use", "|false")),
)

ANTHROPIC = Descriptor(
    id="anthropic",
    prefix="anthropic",
    base_url="https://api.anthropic.com",
    endpoints=(
        MESSAGES._replace(counter="/messages/count_tokens"),
        Endpoint("POST", "/messages/count_tokens", FREE),
        *model_list(),
    ),
    error_shape="anthropic",
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    bearer_variable="ANTHROPIC_AUTH_TOKEN",  # As in Claude Code, where it holds a gateway's token.
    key_shapes=(("an Anthropic key", r"sk-ant-(?:api|admin)\d*-"),),
    base_url_variables=("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    header_variables=("ANTHROPIC_CUSTOM_HEADERS",),
    bare_paths=BarePaths(("/v1/messages", "/v1/v1/messages", "/messages"), header="anthropic-version"),
    untouched=(
        r"GET /(?:api/.*|mcp-registry/.*|v1/mcp_servers)?",  # Models are under /v1.
        r"\w+ /api/(?:oauth|hello|claude_cli\w*|claude_code\w*|event_logging|eval[\w-]*|directory)(?:/.*)?",
        r"\w+ /v1/(?:oauth|mcp|privacy-consents)/.*",
        r"POST /v1/(?:logs|metrics|traces)",
    ),
    auth=Auth("header", "x-api-key", "", bearer_keys=(_LOGIN_TOKEN,)),
    plan=_PLAN,
)
