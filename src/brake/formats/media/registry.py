"""The readers of media requests, under the names that providers' descriptors use."""

from collections.abc import Callable

from brake.formats.media import gemini_embeddings, images, speech, transcription
from brake.formats.media.order import Order, Source

MEDIA: dict[str, Callable[[Source], Order]] = {
    "gemini.embeddings": gemini_embeddings.read_request,
    "openai.images": images.read_request,
    "openai.speech": speech.read_request,
    "openai.transcription": transcription.read_request,
}
