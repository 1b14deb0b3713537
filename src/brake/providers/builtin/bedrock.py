"""Amazon Bedrock: its runtime, Mantle, and the list of inference profiles, all under one prefix."""

from brake.providers.builtin.endpoints import CHAT, MESSAGES, RESPONSES
from brake.providers.descriptor import FREE, Auth, Descriptor, Endpoint

_MODEL = "/model/{model:.+}"
_COUNTER = "/model/{model}/count-tokens"
_WHOLE = Endpoint("POST", "", "bedrock.claude", _COUNTER, streamed=False)
_STREAMED = _WHOLE._replace(streamed=True, framing="aws")

BEDROCK = Descriptor(
    id="bedrock",
    prefix="bedrock",
    base_url="https://bedrock-runtime.us-east-1.amazonaws.com",
    endpoints=(
        _WHOLE._replace(path=f"{_MODEL}/invoke"),
        _STREAMED._replace(path=f"{_MODEL}/invoke-with-response-stream"),
        _WHOLE._replace(path=f"{_MODEL}/converse", format="bedrock.converse"),
        _STREAMED._replace(path=f"{_MODEL}/converse-stream", format="bedrock.converse"),
        Endpoint("POST", f"{_MODEL}/count-tokens", FREE),
        Endpoint("GET", "/inference-profiles", FREE, takes_body=False),
        Endpoint("GET", "/inference-profiles/{id:.+}", FREE, takes_body=False),
        MESSAGES._replace(counter="/messages/count_tokens"),
        Endpoint("POST", "/messages/count_tokens", FREE),
        CHAT,
        RESPONSES,
    ),
    served_by="brake.providers.clouds.bedrock:Bedrock",
    auth=Auth("sigv4"),
    error_shape="anthropic",
    other_hosts=(
        "bedrock-runtime.*.amazonaws.com",
        "bedrock-runtime-fips.*.amazonaws.com",
        "bedrock-mantle.*.api.aws",
    ),
    # Access keys are not listed: the agent needs them for its other AWS calls.
    key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
    key_shapes=(("a Bedrock key", "ABSK|bedrock-api-key-"),),
    base_url_variables=(
        "ANTHROPIC_BEDROCK_BASE_URL",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        "AWS_BEDROCK_BASE_URL",
    ),
)
