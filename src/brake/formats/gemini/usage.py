"""How Google counts a call, in generateContent and in the Interactions API alike."""

from brake.core import model_names
from brake.pricing import Usage


def usage_of(
    *,
    prompt: int,
    prompt_audio: int,
    cached: int,
    cached_audio: int,
    tool_results: int,
    output: int,
    output_images: int,
    thoughts: int,
) -> Usage:
    """The prompt's count includes the cached tokens, and the output's leaves out the thoughts."""
    cached = min(cached, prompt)
    cached_audio = min(cached_audio, cached)
    fresh = prompt - cached
    audio = min(max(prompt_audio - cached_audio, 0), fresh)
    images = min(output_images, output)
    return Usage(
        input=fresh - audio + tool_results,
        output=output - images + thoughts,
        image_output=images,
        cache_read=cached - cached_audio,
        audio=audio,
        audio_cache_read=cached_audio,
    )


def billed_searches(model: str, queries: int) -> int:
    """Before Gemini 3, the fee is for a grounded prompt and not for each query."""
    return min(queries, 1) if model_names.plain(model) < "gemini-3" else queries
