"""Where a call runs sets its price, from the call's own path through to its hold."""

import pytest

from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import USER, nanos, send

BEDROCK = "/{}/model/{}.anthropic.claude-sonnet-4-6/invoke"
VERTEX = "/v1/projects/p/locations/{}/publishers/anthropic/models/claude-sonnet-4-6:rawPredict"
AZURE = "/openai/deployments/{}/chat/completions"
DEPLOYMENTS = {"anywhere": "gpt-5.5", "europe": "eu/gpt-5.5"}


@pytest.mark.parametrize(
    ("prefix", "path", "usd"),
    [
        ("bedrock", BEDROCK.format("us-east-1", "global"), "15"),
        ("bedrock", BEDROCK.format("us-east-1", "us"), "16.5"),
        ("bedrock", BEDROCK.format("us-gov-west-1", "us-gov"), "18"),
        ("vertex", VERTEX.format("global"), "15"),
        ("vertex", VERTEX.format("us-east5"), "16.5"),
        ("azure", AZURE.format("anywhere"), "30"),
        ("azure", AZURE.format("europe"), "33"),
    ],
)
def test_a_zone_has_its_price_unless_the_server_is_free(prefix, path, usd):
    for free, expected in ((False, nanos(usd)), (True, 0)):
        via = by_prefix({prefix: Setup("http://127.0.0.1:9", free=free, models=DEPLOYMENTS)})
        demand = send(prefix, path, {"max_tokens": 10, "messages": [USER]}, via=via).demand
        assert demand.hold(1_000_000) - demand.hold(0) == expected
