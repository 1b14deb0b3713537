"""Anthropic's own API."""

from brake.providers.builtin.endpoints import MESSAGES, model_list
from brake.providers.descriptor import FREE, Auth, BarePaths, Descriptor, Endpoint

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
        r"\w+ /(?:v1|api)/oauth/.*",
        r"GET /api/.*",  # The account, its settings and its limits. Models are under /v1.
        r"POST /api/(?:event_logging|eval|claude_code/metrics|claude_cli_feedback|claude_code_grove)(?:/.*)?",
        r"GET /(?:mcp-registry/.*|v1/mcp_servers)?",
    ),
    auth=Auth("header", "x-api-key", "", bearer_keys=("sk-ant-oat",)),  # Those are subscriptions' tokens.
)
