"""`brake maps`."""

import re
from collections.abc import Callable
from math import isnan
from typing import Any

import click

from brake.cli.capped import pretty_flag, send

_GEOCODE = "/google-maps/maps/api/geocode/json"
_FOUND = "places.id,places.displayName,places.formattedAddress,places.location"
_POINT = re.compile(r"\s*([-+]?\d+(?:\.\d+)?)\s*,\s*([-+]?\d+(?:\.\d+)?)\s*", re.ASCII)
_NEGATIVE_ARGUMENTS = {"ignore_unknown_options": True}


class _Within(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Takes the comma that is left over when `42.69, 23.32` is pasted."""
        typed: Any = str(value).removesuffix(",")
        number = super().convert(typed, param, ctx)
        if isnan(number):
            self.fail("nan is not a number.", param, ctx)
        return number


_LATITUDE, _LONGITUDE = _Within(-90, 90), _Within(-180, 180)


def _fields(default: str, note: str) -> Callable[[Any], Any]:
    return click.option("--fields", default=default, show_default=True, help=f"The field mask. {note}")


@click.group()
def maps() -> None:
    """Call Google Maps, within the budget of BRAKE_KEY. Prints JSON with the cost."""


@maps.command()
@click.argument("words", metavar="ADDRESS...", nargs=-1, required=True)
@pretty_flag
def geocode(words: tuple[str, ...], pretty: bool) -> None:
    """Find an address's coordinates."""
    send("GET", _GEOCODE, query=[("address", _text(*words))], pretty=pretty)


@maps.command(context_settings=_NEGATIVE_ARGUMENTS)
@click.argument("lat", type=_LATITUDE)
@click.argument("lng", type=_LONGITUDE)
@pretty_flag
def reverse(lat: float, lng: float, pretty: bool) -> None:
    """Find the address at a point."""
    send("GET", _GEOCODE, query=[("latlng", f"{lat:.7f},{lng:.7f}")], pretty=pretty)


@maps.command()
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@_fields(f"{_FOUND},places.name", "The dearest field sets the price; places.id alone is free.")
@click.option("--limit", type=click.IntRange(1, 20), help="At most so many places.")
@pretty_flag
def search(words: tuple[str, ...], fields: str, limit: int | None, pretty: bool) -> None:
    """Find places that match a text."""
    body = {"textQuery": _text(*words), "pageSize": limit}
    send("POST", "/google-places/v1/places:searchText", body=body, headers=_mask(fields), pretty=pretty)


@maps.command()
@click.option("--lat", type=_LATITUDE, required=True, help="The centre's latitude.")
@click.option("--lng", type=_LONGITUDE, required=True, help="The centre's longitude.")
@click.option("--radius", type=_Within(1, 50_000), default=500, show_default=True, help="In metres.")
@click.option("--type", "types", multiple=True, help="A kind of place, such as cafe. May be repeated.")
@_fields(_FOUND, "The dearest field sets the price.")
@pretty_flag
def nearby(lat: float, lng: float, radius: float, types: tuple[str, ...], fields: str, pretty: bool) -> None:
    """Find places around a point."""
    circle = {"center": {"latitude": lat, "longitude": lng}, "radius": radius}
    body = {"locationRestriction": {"circle": circle}, "includedTypes": types or None}
    send("POST", "/google-places/v1/places:searchNearby", body=body, headers=_mask(fields), pretty=pretty)


@maps.command()
@click.argument("place_id")
@_fields("id,formattedAddress,location,types", "The dearest field sets the price.")
@pretty_flag
def details(place_id: str, fields: str, pretty: bool) -> None:
    """Show one place."""
    place = place_id.strip().removeprefix("places/")
    if not re.fullmatch(r"[\w-]+", place, re.ASCII):
        raise click.UsageError("PLACE_ID is the `id` of a place, as `brake maps search` gives it.")
    send("GET", f"/google-places/v1/places/{place}", headers=_mask(fields), pretty=pretty)


@maps.command(context_settings=_NEGATIVE_ARGUMENTS)
@click.argument("origin")
@click.argument("destination")
@click.option(
    "--mode",
    type=click.Choice(["drive", "walk", "bicycle", "transit"], case_sensitive=False),
    default="drive",
    show_default=True,
    help="How to travel.",
)
@_fields("routes.duration,routes.distanceMeters", "It does not change the price.")
@pretty_flag
def route(origin: str, destination: str, mode: str, fields: str, pretty: bool) -> None:
    """Find the way between two places, each an address or LAT,LNG."""
    body = {"origin": _waypoint(origin), "destination": _waypoint(destination), "travelMode": mode.upper()}
    path = "/google-routes/directions/v2:computeRoutes"
    send("POST", path, body=body, headers=_mask(fields), pretty=pretty)


def _waypoint(text: str) -> dict[str, Any]:
    if point := _POINT.fullmatch(text):
        return {"location": {"latLng": {"latitude": _LATITUDE(point[1]), "longitude": _LONGITUDE(point[2])}}}
    if text.startswith("--"):
        raise click.NoSuchOption(text)
    return {"address": _text(text)}


def _text(*words: str) -> str:
    if not (text := " ".join(words).strip()):
        raise click.UsageError("The text to look for is empty.")
    return text


def _mask(fields: str) -> dict[str, str]:
    """Google takes no spaces in it."""
    return {"x-goog-fieldmask": ",".join(fields.replace(",", " ").split())}
