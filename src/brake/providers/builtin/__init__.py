"""The providers that Brake knows. Every list of providers, hosts or variables is derived from these."""

from brake.providers.builtin import anthropic, compatible, gemini, openai, paid_apis
from brake.providers.descriptor import Descriptor

BUILT_IN: list[Descriptor] = [
    anthropic.ANTHROPIC,
    openai.OPENAI,
    openai.CHATGPT,
    gemini.GEMINI,
    *compatible.HOSTS,
    *paid_apis.APIS,
]
