"""What a run is filed under: its project and its tags. Both are users' text."""

import re
import unicodedata
from collections.abc import Mapping

from brake.core.errors import invalid_input
from brake.core.text import printable

MOST_TAGS = 16
MOST_BYTES = 128
_TAG_NAME = re.compile(r"\w[\w./-]{0,63}")


def fitted(text: str) -> str:
    """The nearest label to a name that was not typed for Brake, such as a folder's."""
    whole = printable(unicodedata.normalize("NFC", text)).strip()
    return whole.encode()[:MOST_BYTES].decode(errors="ignore").rstrip()


def checked(text: str, field: str) -> str:
    """A typed label is never shortened: it would then name another project than its cap does."""
    if not text.strip().isprintable():
        raise invalid_input("cannot hold control characters", field)
    label = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(label.encode()) <= MOST_BYTES:
        raise invalid_input(f"must be 1 to {MOST_BYTES} bytes of text", field)
    return label


def checked_tags(tags: Mapping[str, str], field: str) -> dict[str, str]:
    if len(tags) > MOST_TAGS:
        raise invalid_input(f"a run can have at most {MOST_TAGS} tags", field)
    for name in tags:
        if not _TAG_NAME.fullmatch(name):
            problem = "use up to 64 letters, digits, dots, slashes, dashes and underscores"
            raise invalid_input(f"{name[:70]!r} cannot be a tag's name: {problem}", field)
    return {checked(name, field): checked(value, f"{field} {name}") for name, value in tags.items()}
