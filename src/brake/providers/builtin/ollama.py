"""Ollama, whose models run on the user's own machine unless they are its cloud's."""

from brake.core.quirks import Quirks
from brake.providers.builtin.compatible import ANTHROPIC_ROUTES, VERSIONS, compatible
from brake.providers.builtin.endpoints import CHAT, COMPLETIONS, EMBEDDINGS, RESPONSES
from brake.providers.descriptor import FREE, Endpoint

_NATIVE = (
    Endpoint("POST", "/api/chat", "ollama.chat", framing="ndjson"),
    Endpoint("POST", "/api/generate", "ollama.generate", framing="ndjson"),
    Endpoint("POST", "/api/embed", "ollama.embed"),
    Endpoint("POST", "/api/embeddings", "ollama.embed"),
    *(Endpoint("POST", f"/api/{verb}", FREE) for verb in ("show", "pull", "push", "create", "copy")),
    Endpoint("POST", "/api/blobs/*", FREE),
    Endpoint("DELETE", "/api/delete", FREE),
    *(Endpoint(method, "/", FREE, takes_body=False) for method in ("GET", "HEAD")),
)

OLLAMA = compatible(
    "ollama",
    "http://127.0.0.1:11434",
    *(CHAT, RESPONSES, COMPLETIONS, EMBEDDINGS, *ANTHROPIC_ROUTES),
    *(each._replace(root="") for each in _NATIVE),
)._replace(
    other_hosts=("localhost:11434", "ollama.com"),
    served_by="brake.providers.hosts:Ollama",
    key_variables=("OLLAMA_API_KEY",),
    base_url_variables=("OLLAMA_HOST", "OLLAMA_API_BASE"),
    client_path="",
    versions=VERSIONS._replace(in_path="/v1"),
    untouched=(r"GET /(?!api/|v1/).*", "POST /api/me"),  # Its website and downloads, and who is signed in.
    needs_key=False,
    quirks=Quirks(chat_limits=("max_tokens",), allows_downgrade=False),
)
