"""Derived prices and patterns, as a running proxy charges them."""

from types import SimpleNamespace

from brake.ledger.policy import Budget, Downgrade
from brake.policy.ladders import Ladders
from tests.support.client import OK, STANDARD, model_call
from tests.support.waiting import wait_until


def test_a_gateway_is_charged_a_models_list_price_until_a_pattern_names_it(brake, provider):
    provider.script = STANDARD
    gateway = {"format": "openai", "baseUrl": provider.base_url("openai") + "/v1"}
    brake.configure(providers={"local": gateway})
    server = brake.start()

    def outcome(model):
        return (
            model_call(server.url, "chat", model=model).but(path="/local/v1/chat/completions").send().outcome
        )

    assert outcome("gpt-6.2-sol") == OK
    assert brake.spent_micros() == provider.bill_micros == 10_020

    assert outcome("test-mini") == (402, "unpriced_route")
    brake.ok("prices", "set", "local/*", "--input", "1", "--output", "5")
    wait_until(lambda: outcome("test-mini") == OK, "the pattern to apply")
    assert outcome("gpt-6.2-sol") == OK
    assert brake.spent_micros() == 10_020 + 2 * 5_010


def test_the_default_ladder_leaves_another_hosts_spelling_alone():
    ladders = Ladders(SimpleNamespace(budget=Budget(), downgrade=Downgrade(enabled=True)))
    assert ladders.place("vertex", "claude-opus-4-5@20251101")[1] == 0
    assert ladders.place("bedrock", "us.anthropic.claude-opus-5-6") is None
    assert ladders.place("openrouter", "anthropic/claude-opus-5.6") is None
