"""How much output lies behind each continuation token that this process has seen issued.

It only tightens a hold: a token that is not here is held at the most that it could stand for.
"""

from brake.formats.digests import digest

_REMEMBERED = 10_000
_outputs: dict[int, int] = {}


def remember(token: str, output: int) -> None:
    _outputs[_digest(token)] = output
    if len(_outputs) > _REMEMBERED:
        del _outputs[next(iter(_outputs))]


def output_before(token: str) -> int | None:
    return _outputs.get(_digest(token))


def _digest(token: str) -> int:
    """The SDK decodes a token, and sends it back in the URL-safe alphabet."""
    return digest([token.replace("+", "-").replace("/", "_").rstrip("=")])
