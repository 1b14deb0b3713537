"""Amazon Bedrock: its runtime, Mantle, and the list of inference profiles, all under one prefix."""

from brake.providers.builtin.endpoints import CHAT, MESSAGES, RESPONSES
from brake.providers.descriptor import Descriptor

BEDROCK = Descriptor(
    id="bedrock",
    prefix="bedrock",
    base_url="https://bedrock-runtime.us-east-1.amazonaws.com",
    endpoints=(MESSAGES, CHAT, RESPONSES),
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
