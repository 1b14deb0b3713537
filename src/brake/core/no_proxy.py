"""Which entries of a NO_PROXY list would take a program around the session's proxy."""

import re
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network


def entries(listed: str) -> list[str]:
    return [entry for entry in re.split(r"[,;\s]+", listed) if entry]


def without(listed: str, watched: Collection[str]) -> str:
    """The list, less each entry that some client would take to cover a `watched` pattern of hosts."""
    return ",".join(entry for entry in entries(listed) if not any(_covers(entry, each) for each in watched))


def _covers(entry: str, pattern: str) -> bool:
    """By the loosest reading: requests compares only the ends of names, so `ai.com` covers api.openai.com."""
    name = re.sub(r"^(\[.*\]|[^:]*):\d+$", r"\1", entry.lower().rpartition("://")[2].rstrip("/"))
    name = name.strip("[]")
    with suppress(ValueError):
        addresses = ip_network(name, strict=False)
        with suppress(ValueError):
            return ip_address(pattern.strip("[]")) in addresses
        return False
    ending = name.rpartition("*")[2].strip(".")
    if pattern.rpartition("*")[2].endswith(ending):
        return True
    # Else the entry may name some of the pattern's hosts, as eu-west-1.amazonaws.com does.
    first, *labels = ending.split(".")
    wanted = pattern.split(".")[-len(labels) - 1 :]
    if len(wanted) <= len(labels):
        return fnmatchcase(ending, pattern)
    rest_matches = all(map(fnmatchcase, labels, wanted[1:]))
    return rest_matches and ("*" in wanted[0] or wanted[0].endswith(first))
