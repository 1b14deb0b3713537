"""The keys on a request that sessions have sent on to their server, or to the session around them.

Each session puts its own key on what it sends on, so that its command cannot name another. The keys that were
there before move to a list, outermost first. The server follows that list only inwards, to child sessions.
"""

from collections.abc import Mapping, MutableMapping

from brake.core.ids import BRAKE_SECRET

SESSION_HEADER = "X-Brake-Session-Key"
"""Says whose relayed call it is. Unlike a virtual key in the call itself, it borrows no provider key."""
_INNER_HEADER = "X-Brake-Inner-Keys"
_MOST_INNER = 24


def stamp(headers: MutableMapping[str, str], key: str, *also_in: str) -> None:
    """Makes a request that session's. `also_in` are further headers that get its key."""
    names = (SESSION_HEADER, "X-Brake-Key", "Authorization", _INNER_HEADER)
    found = BRAKE_SECRET.findall(" ".join(headers.get(name, "") for name in names))
    if others := [each for each in dict.fromkeys(found) if each != key][:_MOST_INNER]:
        headers[_INNER_HEADER] = ", ".join(others)
    for name in (SESSION_HEADER, *also_in):
        headers[name] = key


def inner(headers: Mapping[str, str]) -> list[str]:
    listed = headers.get(_INNER_HEADER)
    return BRAKE_SECRET.findall(listed)[:_MOST_INNER] if listed else []
