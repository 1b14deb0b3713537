"""Text for people. What others wrote is made safe to store and to show."""

import shlex


def printable(text: str, limit: int = 500) -> str:
    """`text` on one line, with no control characters, escape sequences or lone surrogates."""
    text = text[:limit]
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char.isspace() else "?" for char in text)


def command(*words: str) -> str:
    """A `brake` command that is safe to paste into a shell."""
    return shlex.join(["brake", *(printable(word) for word in words)])


def capitalized(text: str) -> str:
    """For a phrase that starts a sentence. Unlike `str.capitalize`, it leaves the names in it alone."""
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
