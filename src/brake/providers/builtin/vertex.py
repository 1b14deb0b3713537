"""Google's Vertex AI. `clouds.vertex` chooses each call's host from the location in its path."""

from brake.core.quirks import Quirks
from brake.providers.builtin.endpoints import CHAT
from brake.providers.descriptor import FREE, Auth, Descriptor, Endpoint, Versions

GEMINI_URL_VARIABLE = "GOOGLE_VERTEX_BASE_URL"
CLAUDE_URL_VARIABLE = "ANTHROPIC_VERTEX_BASE_URL"

_CLAUDE = "/publishers/anthropic/models/{model:[^/:]+}"
_CLAUDE_COUNTER = "/publishers/anthropic/models/count-tokens:rawPredict"
_GEMINI = "/publishers/google/models/{model:[^/:]+}"
_GEMINI_COUNTER = "/publishers/google/models/{model}:countTokens"

VERTEX = Descriptor(
    id="vertex",
    prefix="vertex",
    base_url="https://aiplatform.googleapis.com",
    endpoints=(
        Endpoint("POST", _CLAUDE_COUNTER, FREE),
        Endpoint("POST", f"{_CLAUDE}:rawPredict", "anthropic.messages", _CLAUDE_COUNTER),
        Endpoint("POST", f"{_CLAUDE}:streamRawPredict", "anthropic.messages", _CLAUDE_COUNTER),
        Endpoint("POST", f"{_GEMINI}:generateContent", "vertex.generate", _GEMINI_COUNTER, streamed=False),
        Endpoint(
            "POST", f"{_GEMINI}:streamGenerateContent", "vertex.generate", _GEMINI_COUNTER, streamed=True
        ),
        Endpoint("POST", f"{_GEMINI}:countTokens", FREE),
        Endpoint("POST", f"{_GEMINI}:computeTokens", FREE),
        Endpoint("POST", f"{_GEMINI}:predict", "vertex.predict"),
        Endpoint("POST", f"{_GEMINI}:{{verb:embedContent}}", "gemini.embeddings"),
        CHAT._replace(path="/endpoints/openapi/chat/completions", quirks=Quirks()),
    ),
    error_shape="gemini",
    other_hosts=("*-aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"),
    served_by="brake.providers.clouds.vertex:Vertex",
    key_variables=("GOOGLE_API_KEY",),
    shared_key_variables=("GOOGLE_API_KEY",),
    base_url_variables=(GEMINI_URL_VARIABLE, CLAUDE_URL_VARIABLE),
    # A project and a location go with the version: calls by API key have the same routes without them.
    versions=Versions(in_path=r"(?:/v1(?:beta1)?|/projects/[^/]+/locations/[^/]+)", keeps_callers=True),
    auth=Auth("header", "x-goog-api-key", "", bearer_keys=("ya29.",)),  # Those are OAuth tokens.
)
