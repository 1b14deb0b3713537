"""The tokens that OpenAI bills for an image, on its image routes and for its image tool."""

import re

from brake.core.money import ceil_div

FIXED_SIZES = re.compile(r"gpt-image-1|chatgpt-image")
_SIZE = re.compile(r"(\d{1,4})x(\d{1,4})", re.ASCII)

# An image's tokens at each quality: square, and in the dearest other shape.
_FIXED_TOKENS = {"low": (272, 408), "medium": (1_056, 1_584), "high": (4_160, 6_240)}
_GRID = {"low": 16, "medium": 48, "high": 96}
_MOST_PIXELS = 8_294_400
INPUT_IMAGE_TOKENS = 10_000


def image_tokens(model: str, quality: str, size: str) -> int:
    """The most for one image. `auto` may choose the dearest quality and size."""
    quality = quality if quality in _GRID else "high"
    if FIXED_SIZES.match(model):
        return _FIXED_TOKENS[quality][size != "1024x1024"]
    edges = _SIZE.fullmatch(size)
    pixels = min(int(edges[1]) * int(edges[2]), _MOST_PIXELS) if edges else _MOST_PIXELS
    return max(ceil_div(_GRID[quality] ** 2 * (2_000_000 + pixels), 4_000_000), _FIXED_TOKENS[quality][1])
