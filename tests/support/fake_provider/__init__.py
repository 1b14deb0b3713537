"""A stand-in for the model providers that keeps its own bill.

It imports nothing from Brake, so its bill is an independent check on the ledger.

    with FakeProvider() as provider:
        provider.script = lambda call: Reply(text="Hello", output_tokens=1000)
        ...  # send calls to provider.base_url("anthropic")
        assert provider.bill_micros == 15_030
"""

from .plans import chatgpt_plan, claude_plan
from .prices import MODELS, TEST_MODEL, TEST_PRICE, Usage
from .script import Call, Gate, Reply, ToolCall
from .server import PROVIDERS, FakeProvider

__all__ = [
    "MODELS",
    "PROVIDERS",
    "TEST_MODEL",
    "TEST_PRICE",
    "Call",
    "FakeProvider",
    "Gate",
    "Reply",
    "ToolCall",
    "Usage",
    "chatgpt_plan",
    "claude_plan",
]
