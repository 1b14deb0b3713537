"""What the requests of Chat Completions and Responses have in common."""

from collections.abc import Iterable, Iterator

from msgspec import Raw, Struct

from brake.formats import pdf
from brake.formats.common import CACHED_BRIEFLY, CACHED_LONG, UNSEEN_MEDIA, Mark
from brake.formats.digests import digest, steady, text_of
from brake.formats.facts import RequestFacts, Uses
from brake.formats.fields import ABSENT, Fields, present
from brake.formats.format import Context, Downgrade, Edits

MIN_OUTPUT = 16

_COMMON_EFFORTS = ("", "low", "medium", "high")
_UNSEEN_PARTS = frozenset({"file", "input_file", "document_url", "input_video", "video_url", "audio_url"})


class _File(Struct, gc=False):
    file_data: Raw = ABSENT


class Part(Struct, gc=False):
    """A piece of a message or of a tool's result."""

    type: str = ""
    text: Raw = ABSENT
    image_url: Raw = ABSENT
    file_id: Raw = ABSENT
    file: _File | str | None = None
    file_data: Raw = ABSENT
    document_url: Raw = ABSENT
    cache_control: Mark | None = None
    prompt_cache_breakpoint: Mark | None = None


Content = list[Part] | Part | str | None


def service_tier(body: Fields, context: Context) -> str:
    """A server with one price has no tiers to tell apart, whatever the request calls them."""
    tier = body.string("service_tier")
    return tier if len(context.price.tiers) > 1 and tier != "on_demand" else "default"


def lacks_usage(body: Fields, context: Context) -> bool:
    """Whether the request is for a stream that reports no usage unless Brake asks for it."""
    must_ask = context.is_streamed(body) and not context.quirks.always_reports_usage
    return must_ask and not body.child("stream_options").flag("include_usage")


def asking_for_usage(body: Fields) -> Edits:
    return {"stream_options": Raw(body.child("stream_options").edited({"include_usage": True}))}


def caching(body: Fields) -> Iterator[Uses]:
    """There is always some, as the models that bill for cache writes make them unasked."""
    yield CACHED_BRIEFLY
    for name in ("prompt_cache_options", "cache_control"):
        if name in body:
            yield cached(body.child(name).string("ttl"))


def cached(ttl: str | None) -> Uses:
    return CACHED_BRIEFLY if ttl in (None, "", "5m", "30m") else CACHED_LONG


def part_uses(parts: Iterable[Part]) -> Iterator[Uses]:
    for part in parts:
        if len(part.image_url) or part.type in ("input_image", "computer_screenshot"):
            yield Uses(images=1, image_bytes=len(part.image_url))
        elif part.type in _UNSEEN_PARTS or (len(part.file_id) and present(part.file_id)):
            yield _inline_pdf(part) or UNSEEN_MEDIA
        elif part.type == "input_audio":
            yield Uses(audio=True)
        if part.cache_control is not None:
            yield cached(part.cache_control.ttl)
        if part.prompt_cache_breakpoint is not None:
            yield cached(part.prompt_cache_breakpoint.ttl)


def _inline_pdf(part: Part) -> Uses | None:
    inner = part.file.file_data if isinstance(part.file, _File) else ABSENT
    return pdf.inline(inner) or pdf.inline(part.file_data) or pdf.inline(part.document_url)


def suits(move: Downgrade, facts: RequestFacts, effort: str, *, is_plain: bool) -> bool:
    """Whether the target is sure to take a request, once its limit fits. A plain one has no rare field."""
    if facts.uses.audio or effort not in _COMMON_EFFORTS or not move.target.writes_text:
        return False
    if facts.named_limit is not None and not move.target.traits.max_output:
        return False
    return move.same_family or (is_plain and not facts.uses.images)


def without_tier(move: Downgrade) -> Edits:
    """The target may not offer the request's tier."""
    return {"service_tier": "default"} if move.tier else {}


def texts(content: Content) -> list[str]:
    if content is None or isinstance(content, str):
        return [content or ""]
    parts = content if isinstance(content, list) else [content]
    return [text_of(p.text) if len(p.text) else str(digest([p.image_url, p.file_id])) for p in parts]


def result_text(content: Content) -> str:
    return steady("\n".join(texts(content)))
