"""Google's names for places, and how its two model APIs share a base URL. Sessions import this too."""

import re

GLOBAL = "global"
URL_MARK = ".googleapis.com"
"""google-genai drops its project, location and login unless a base URL ends with this. Any prefix may."""

_MULTI_REGIONS = ("us", "eu")
# By form and not by list, so that a region which opens next month works.
_REGION = re.compile(
    r"(?:africa|asia|australia|europe|me|northamerica|southamerica|us)"
    r"-(?:central|east|west|(?:north|south)(?:east|west)?)[1-9][0-9]?"
)
# A session's CA must name each host that it covers, so interception does need a list.
_KNOWN_REGIONS = {
    "africa": "south1",
    "asia": "east1 east2 northeast1 northeast2 northeast3 south1 south2 southeast1 southeast2 southeast3",
    "australia": "southeast1 southeast2",
    "europe": "central2 north1 north2 southwest1 west1 west2 west3 west4 west6 west8 west9 west10 west12",
    "me": "central1 central2 west1",
    "northamerica": "northeast1 northeast2 south1",
    "southamerica": "east1 west1",
    "us": "central1 central2 east1 east4 east5 east7 south1 west1 west2 west3 west4 west8",
}
_HOST = re.compile(r"(?:([a-z0-9-]+)-)?aiplatform(?:\.([a-z]+)\.rep)?\.googleapis\.com")
_VERTEX_PATH = re.compile(r"(?:/sb_[^/]+)?/v1(?:beta1)?/(?:projects|publishers)/")  # After any virtual key.


def host_of(location: str) -> str | None:
    """Vertex AI's host for a location, or None if Google has no such place."""
    if location == GLOBAL:
        return "aiplatform.googleapis.com"
    if location in _MULTI_REGIONS:
        return f"aiplatform.{location}.rep.googleapis.com"
    return f"{location}-aiplatform.googleapis.com" if _REGION.fullmatch(location) else None


def vertex_hosts() -> list[str]:
    regions = [f"{area}-{place}" for area, places in _KNOWN_REGIONS.items() for place in places.split()]
    return [host for location in (GLOBAL, *_MULTI_REGIONS, *regions) if (host := host_of(location))]


def location_of(host: str) -> str | None:
    """The location that one of Vertex AI's hosts serves, or None for any other host."""
    found = _HOST.fullmatch(host)
    return (found[1] or found[2] or GLOBAL) if found else None


def prefix_for(segment: str, path: str) -> str:
    """The provider that a path's first segment means, given the rest of the path.

    Switched to Vertex AI by a variable, google-genai still reads the Gemini API's base URL.
    """
    prefix = segment.removesuffix(URL_MARK)
    return "vertex" if prefix == "gemini" and _VERTEX_PATH.match(path) else prefix
