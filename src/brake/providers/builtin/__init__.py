"""The providers that Brake knows. Every list of providers, hosts or variables is derived from these."""

from brake.providers.builtin import (
    anthropic,
    azure,
    bedrock,
    gemini,
    hosts,
    ollama,
    openai,
    paid_apis,
    vertex,
)
from brake.providers.descriptor import Descriptor

BUILT_IN: list[Descriptor] = [
    anthropic.ANTHROPIC,
    openai.OPENAI,
    openai.CHATGPT,
    gemini.GEMINI,
    bedrock.BEDROCK,
    vertex.VERTEX,
    azure.AZURE,
    *hosts.HOSTS,
    ollama.OLLAMA,
    *paid_apis.APIS,
]
