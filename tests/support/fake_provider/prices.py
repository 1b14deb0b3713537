"""The fake provider's models and its arithmetic. Rates are USD per million tokens; sums are exact."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from fractions import Fraction

SEARCH_PICOS = {"gemini": 14 * 10**9}
DEFAULT_SEARCH_PICOS = 10**10


@dataclass(frozen=True)
class Usage:
    """Billed units. The four input counts are disjoint, and `reasoning` is a part of `output`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_long: int = 0  # one hour at Anthropic, twelve at OpenAI
    reasoning: int = 0
    searches: int = 0

    @property
    def prompt(self):
        return self.input + self.cache_read + self.cache_write + self.cache_write_long


@dataclass(frozen=True)
class Model:
    provider: str | None  # None: every provider has it
    input: str
    cache_read: str
    output: str
    context: int
    max_output: int
    writes: tuple[str, str] | None = None  # short and long cache writes, as multiples of `input`
    long_context: tuple[int, str, str] | None = None  # above this prompt, input and output multiples
    premium: str | None = None  # the multiple for the fast or priority tier
    thinking: tuple[str, ...] = ("adaptive", "enabled", "disabled")
    lacks: tuple[str, ...] = ()
    doubles_on: date | None = None


def claude(*rates, context=1_000_000, max_output=128_000, **more):
    return Model("anthropic", *rates, context, max_output, writes=("1.25", "2"), **more)


def gpt(*rates, writes=("1.25", "2.5"), premium="2"):
    return Model("openai", *rates, 922_000, 128_000, writes, (272_000, "2", "1.5"), premium)


def gemini(*rates, **more):
    return Model("gemini", *rates, 1_048_576, 65_536, premium="1.8", **more)


NEWEST = {"thinking": ("adaptive",), "lacks": ("forced_tools", "sampling", "prefill")}
TEST_MODEL = "test-model"
# The same model as Brake's settings file states it.
TEST_PRICE = {
    "input": 3,
    "output": 15,
    "cacheRead": 0.3,
    "cacheWrite": 3.75,
    "cacheWrite1h": 6,
    "context": 200_000,
    "maxOutput": 64_000,
}

MODELS = {
    TEST_MODEL: Model(None, "3", "0.3", "15", 200_000, 64_000, writes=("1.25", "2")),
    "test-mini": Model(None, "1", "0.1", "5", 200_000, 64_000, writes=("1.25", "2")),
    "test-free": Model(None, "0", "0", "0", 200_000, 64_000),
    "claude-fable-5-2": claude("8", "0.2", "40", premium="2", **NEWEST),
    "claude-opus-5-6": claude("4", "0.2", "20", premium="2", **NEWEST),
    "claude-opus-5-5": claude("4", "0.2", "20", premium="2", **NEWEST),
    "claude-opus-5": claude("5", "0.5", "25", premium="2", thinking=("adaptive", "disabled")),
    "claude-opus-4-8": claude("5", "0.5", "25", premium="2", thinking=("adaptive", "disabled")),
    "claude-sonnet-5-6": claude("2", "0.1", "10", **NEWEST),
    "claude-sonnet-5-5": claude(
        "2", "0.1", "10", thinking=("adaptive", "between_tools"), lacks=NEWEST["lacks"]
    ),
    "claude-sonnet-4-6": claude("3", "0.3", "15"),
    "claude-haiku-5-5": claude(
        "0.1",
        "0.01",
        "0.5",
        long_context=(100_000, "5", "5"),
        thinking=("adaptive", "disabled"),
        lacks=("sampling", "prefill"),
    ),
    "claude-haiku-4-5": claude(
        "1",
        "0.1",
        "5",
        context=200_000,
        max_output=64_000,
        thinking=("enabled", "disabled"),
        lacks=("effort",),
    ),
    "gpt-6.3-astra": gpt("8", "0.4", "40"),
    "gpt-6.2-astra": gpt("8", "0.4", "40"),
    "gpt-6.2-sol": gpt("2", "0.1", "10"),
    "gpt-6.1-terra": gpt("1", "0.05", "5"),
    "gpt-6-luna": gpt("0.1", "0.01", "0.5"),
    "gpt-5.6-terra": gpt("2", "0.2", "12"),
    "gpt-5.5": gpt("5", "0.5", "30", writes=None, premium="2.5"),
    "gpt-5.4-nano": Model("openai", "0.2", "0.02", "1.25", 400_000, 128_000),
    "text-embedding-3-small": Model("openai", "0.02", "0.02", "0", 300_000, 0),
    "text-embedding-3-large": Model("openai", "0.13", "0.13", "0", 300_000, 0),
    "gemini-3.8-flash": gemini("0.75", "0.075", "3.75", doubles_on=date(2027, 1, 1)),
    "gemini-3.5-flash-lite": gemini("0.3", "0.03", "2.5"),
    "gemini-pro-latest": gemini("2", "0.2", "12", long_context=(200_000, "2", "1.5")),
    "gemini-3.1-pro-preview": gemini("2", "0.2", "12", long_context=(200_000, "2", "1.5")),
    "gemini-3.1-pro-preview-customtools": gemini("2", "0.2", "12", long_context=(200_000, "2", "1.5")),
    # At peak hours. Off peak is half, which Reply(multiple="0.5") models.
    "deepseek-flash": Model("deepseek", "0.3", "0.006", "1.2", 1_000_000, 393_216),
    "deepseek-v4-pro": Model("deepseek", "1.32", "0.044", "3.96", 1_000_000, 393_216),
}


def find_model(provider, name):
    """The model that `provider` sells under this name, with or without a date, or None."""
    name = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", name)
    if provider == "openrouter":
        return MODELS.get(name.rpartition("/")[2])
    model = MODELS.get(name)
    seller = "openai" if provider == "chatgpt" else provider
    return model if model and model.provider in (None, seller) else None


def cost_picos(provider, model, usage, multiple=1):
    short, long = map(Fraction, model.writes or (1, 1))
    fresh = usage.input + usage.cache_write * short + usage.cache_write_long * long
    prompt = fresh * Fraction(model.input) + usage.cache_read * Fraction(model.cache_read)
    output = usage.output * Fraction(model.output)
    if model.long_context and usage.prompt > model.long_context[0]:
        prompt *= Fraction(model.long_context[1])
        output *= Fraction(model.long_context[2])
    if model.doubles_on and datetime.now(UTC).date() >= model.doubles_on:
        multiple *= 2
    fees = usage.searches * SEARCH_PICOS.get(provider, DEFAULT_SEARCH_PICOS)
    return math.ceil((prompt + output) * multiple * 10**6) + fees
