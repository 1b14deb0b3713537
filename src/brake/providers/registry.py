"""The model providers, by the path prefix that reaches each."""

from collections.abc import Mapping

from brake.providers.anthropic import Anthropic
from brake.providers.base import Provider
from brake.providers.gemini import Gemini
from brake.providers.openai import ChatGPT, Compatible, DeepSeek, OpenAI, OpenRouter


def model_providers(compatible: Mapping[str, str]) -> dict[str, Provider]:
    """`compatible` gives OpenAI-compatible servers' base URLs by id. A built-in provider keeps its prefix."""
    return {
        **{id: Compatible(id, base_url.rstrip("/")) for id, base_url in compatible.items()},
        "anthropic": Anthropic(),
        "openai": OpenAI(),
        "chatgpt": ChatGPT(),
        "gemini": Gemini(),
        "openrouter": OpenRouter(),
        "deepseek": DeepSeek(),
    }
