"""The fake provider's tokenizer and prompt cache. Its token counters and its bill both use them."""

import hashlib
import json

from .prices import Usage

BYTES_PER_TOKEN = 4
MEDIA_TOKENS = 1_000
FILE_TOKENS = 20_000
SMALLEST_CACHED_PROMPT = 1_024

MEDIA = {"image", "image_url", "input_image", "inlineData", "inline_data"}
FILES = {"file_id", "file_url", "file_data", "fileData", "previous_response_id", "cachedContent"}
MARKUP = {"type", "role", "cache_control"}


def count(value):
    """Tokens in a piece of a prompt. Pictures and files cost a flat amount, whatever their size."""
    if isinstance(value, str):
        return -(-len(value.encode(errors="surrogatepass")) // BYTES_PER_TOKEN)
    if isinstance(value, list):
        return sum(map(count, value))
    if not isinstance(value, dict):
        return int(value is not None)
    names = {*value, str(value.get("type"))}
    if names & FILES or "document" in names:
        return FILE_TOKENS
    if names & MEDIA:
        return MEDIA_TOKENS
    return sum(count(item) for name, item in value.items() if name not in MARKUP)


class PromptCache:
    """Remembers prompt prefixes, block by block, for each model."""

    def __init__(self):
        self._prefixes = set()

    def usage(self, call, *, miss=False):
        """Splits the call's prompt into plain, read and written tokens, and stores it."""
        digest = hashlib.blake2b(call.model.encode(), digest_size=16)
        tokens = read = 0
        prefixes = []
        for block in call.blocks[: call.cached_blocks]:
            if isinstance(block, dict):
                block = {name: item for name, item in block.items() if name != "cache_control"}
            digest.update(json.dumps(block, sort_keys=True).encode())
            tokens += count(block)
            if tokens >= SMALLEST_CACHED_PROMPT:
                prefixes.append(digest.digest())
                if prefixes[-1] in self._prefixes and not miss:
                    read = tokens
        self._prefixes.update(prefixes)
        written = tokens - read if prefixes and call.bills_cache_writes else 0
        return Usage(
            input=call.prompt_tokens - read - written,
            cache_read=read,
            cache_write=0 if call.long_cache else written,
            cache_write_long=written if call.long_cache else 0,
        )
