"""Google's Gemini API."""

from brake.providers.builtin.endpoints import CHAT, EMBEDDINGS, model_list
from brake.providers.descriptor import FREE, Auth, Descriptor, Endpoint, Versions

_MODEL = "/models/{model:[^/:]+}"
_COUNTER = "/models/{model}:countTokens"

GEMINI = Descriptor(
    id="gemini",
    prefix="gemini",
    base_url="https://generativelanguage.googleapis.com",
    endpoints=(
        Endpoint("POST", f"{_MODEL}:generateContent", "gemini.generate", _COUNTER, streamed=False),
        Endpoint("POST", f"{_MODEL}:streamGenerateContent", "gemini.generate", _COUNTER, streamed=True),
        Endpoint("POST", f"{_MODEL}:countTokens", FREE),
        Endpoint("POST", f"{_MODEL}:{{verb:embedContent|batchEmbedContents}}", "gemini.embeddings"),
        Endpoint("POST", "/interactions", "gemini.interactions"),
        *(row._replace(path=root + row.path) for row in (CHAT, EMBEDDINGS) for root in ("/openai", "")),
        Endpoint("POST", "/fileSearchStores", FREE),
        Endpoint("POST", "/fileSearchStores/*:importFile", FREE),
        Endpoint("POST", "/files:register", FREE),
        *model_list("[^/:][^:]*"),  # A path with a verb is not a mere look-up.
    ),
    error_shape="gemini",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    key_aliases=("GOOGLE_GENERATIVE_AI_API_KEY",),
    shared_key_variables=("GOOGLE_API_KEY",),  # Google's SDK also warns when it has both.
    key_shapes=(("a Google key", "AIza"),),
    base_url_variables=("GOOGLE_GEMINI_BASE_URL",),
    versions=Versions("/v1beta", "/v1(?:beta|alpha)?", keeps_callers=True),
    auth=Auth("header", "x-goog-api-key", "", bearer_paths="/openai/|/chat/completions$|/embeddings$"),
)
