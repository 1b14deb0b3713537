"""How large the head of a request or a reply may be. Gateways' tokens and cookies pass aiohttp's 8 KB."""

MAX_BYTES = 64 * 1024
"""For one header, and for the first line."""
MAX_COUNT = 128
STATED = f"{MAX_BYTES // 1024} KB each and {MAX_COUNT} in all"


def were_passed(parser_message: str) -> bool:
    """Whether aiohttp's parser gave up because of these limits. Its client keeps only the message."""
    return parser_message.startswith(("Got more than", "Too many headers"))
