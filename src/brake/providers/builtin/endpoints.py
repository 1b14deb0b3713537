"""The rows that many model providers' route tables share."""

from brake.providers.descriptor import FREE, Endpoint

CHAT = Endpoint("POST", "/chat/completions", "openai.chat")
RESPONSES = Endpoint("POST", "/responses", "openai.responses")
COMPLETIONS = Endpoint("POST", "/completions", "compatible.completions")
COMPACTION = Endpoint("POST", "/responses/compact", "openai.compaction")
EMBEDDINGS = Endpoint("POST", "/embeddings", "openai.embeddings")
MESSAGES = Endpoint("POST", "/messages", "anthropic.messages")
OPENAI_MEDIA = (
    Endpoint("POST", "/images/{kind:generations|edits|variations}", "openai.images"),
    Endpoint("POST", "/audio/speech", "openai.speech"),
    Endpoint("POST", "/audio/{kind:transcriptions|translations}", "openai.transcription"),
)


def model_list(name: str = "[^/].*") -> tuple[Endpoint, ...]:
    """The free routes that list models, and that describe one whose name matches this pattern."""
    paths = ("/models", f"/models/{{name:{name}}}")
    return tuple(
        Endpoint(method, path, FREE, takes_body=False) for method in ("GET", "HEAD") for path in paths
    )
