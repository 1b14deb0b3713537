"""The base-URL variables of Vertex AI and Azure, whose clients each expect a form of their own."""

from collections.abc import Collection, Mapping

from brake.providers.builtin import azure, vertex
from brake.providers.clouds.google import URL_MARK

GEMINI_API_URL_VARIABLE = "GOOGLE_GEMINI_BASE_URL"
_VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")


def is_switched_to_vertex(env: Mapping[str, str]) -> bool:
    """Whether google-genai calls Vertex AI unless its program says otherwise."""
    return next((env[name].lower() in ("true", "1") for name in _VERTEX_SWITCHES if name in env), False)


def for_clients(
    env: Mapping[str, str], url: str, set_up: Collection[str], key: str = ""
) -> dict[str, str | None]:
    """What to change in `env` so that these clouds' clients call the proxy at `url`. None removes a variable.

    `set_up` has the prefixes that were given a base URL. Many programs switch to Azure when they see its
    variables, so those are set only for someone who uses it. `key` goes into the URLs, for a server, which
    otherwise cannot tell whose call it is when a client sends its own login.
    """
    key = key and f"/{key}"
    changes: dict[str, str | None] = {
        vertex.GEMINI_URL_VARIABLE: f"{url}/vertex{key}{URL_MARK}",
        vertex.CLAUDE_URL_VARIABLE: f"{url}/vertex{key}/v1",
        azure.CLAUDE_RESOURCE_VARIABLE: None,  # Anthropic's clients refuse it beside a base URL.
    }
    if is_switched_to_vertex(env):
        changes[GEMINI_API_URL_VARIABLE] = f"{url}/gemini{key}{URL_MARK}"
    usual, other = azure.OPENAI_URL_VARIABLES
    claude = (azure.CLAUDE_URL_VARIABLE, azure.CLAUDE_RESOURCE_VARIABLE, *azure.CLAUDE_KEY_VARIABLES)
    for name, path, signs in (
        (usual, "", (usual, other, *azure.OPENAI_KEY_VARIABLES)),
        (other, "", (other, "AZURE_API_KEY")),
        (azure.CLAUDE_URL_VARIABLE, "/anthropic", (*claude, "CLAUDE_CODE_USE_FOUNDRY")),
    ):
        is_used = any(env.get(sign) for sign in signs) or ("azure" in set_up and name != other)
        changes[name] = f"{url}/azure{key}{path}" if is_used else None
    return changes


def named_urls(environ: Mapping[str, str], *names: str) -> list[str]:
    """The base URLs in those of these variables that are set."""
    return [url for name in names if (url := environ.get(name, "").strip().rstrip("/"))]
