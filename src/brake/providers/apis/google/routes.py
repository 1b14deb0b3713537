"""The Routes API. The dearest feature that a request uses sets its price, and an unknown one is the dearest.

Google's SDKs send an enum as its number, so each is listed under both.
"""

from msgspec import Raw
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.formats.base import Request
from brake.formats.fields import Fields
from brake.pricing.skus import Tariff
from brake.providers.apis.bill import Bill, Reply
from brake.providers.apis.google.rules import NOT_FOUND

_PLAIN_MODES = (None, "TRAVEL_MODE_UNSPECIFIED", 0, "DRIVE", 1, "BICYCLE", 2, "WALK", 3, "TRANSIT", 7)
_WITHOUT_TRAFFIC = (None, "ROUTING_PREFERENCE_UNSPECIFIED", 0, "TRAFFIC_UNAWARE", 1)
_WITH_TRAFFIC = ("TRAFFIC_AWARE", 2, "TRAFFIC_AWARE_OPTIMAL", 3)
_PLAIN_EXTRAS = (
    *("EXTRA_COMPUTATION_UNSPECIFIED", 0, "FUEL_CONSUMPTION", 2),
    *("HTML_FORMATTED_NAVIGATION_INSTRUCTIONS", 4),
)
_PLAIN_INTERMEDIATES = 10

_ENUM: Decoder[str | int] = Decoder(str | int)
_ENUMS = Decoder(list[str | int])


def route(request: Request, tariff: Tariff) -> Bill:
    body = Fields.of_body(request.body, proto=True)
    stops = body.children("intermediates")
    is_long = len(stops) > _PLAIN_INTERMEDIATES or bool(body.flag("optimizeWaypointOrder"))
    tier = _tier(body, [body.child("origin"), body.child("destination"), *stops], is_long)
    sku = f"routes.compute_routes.{tier}"
    return Bill(sku, tariff[sku], billed_errors=NOT_FOUND)


def matrix(request: Request, tariff: Tariff) -> Bill:
    body = Fields.of_body(request.body, proto=True)
    origins, destinations = body.children("origins"), body.children("destinations")
    tier = _tier(body, [end.child("waypoint") for end in (*origins, *destinations)])
    sku = f"routes.compute_route_matrix.{tier}"
    price = tariff[sku]

    def settle(reply: Reply) -> Charge | None:
        elements = reply.read(list[Raw])
        return Charge(len(elements) * price) if elements else None

    return Bill(sku, max(1, len(origins) * len(destinations)) * price, settle)


def _tier(body: Fields, waypoints: list[Fields], is_long: bool = False) -> str:
    preference = body.get("routingPreference", _ENUM)
    if (
        body.get("travelMode", _ENUM) not in _PLAIN_MODES
        or preference not in (*_WITHOUT_TRAFFIC, *_WITH_TRAFFIC)
        or any(extra not in _PLAIN_EXTRAS for extra in body.get("extraComputations", _ENUMS) or ())
    ):
        return "enterprise"
    if is_long or preference in _WITH_TRAFFIC or any(map(_has_modifier, waypoints)):
        return "pro"
    return "essentials"


def _has_modifier(waypoint: Fields) -> bool:
    flags = (waypoint.flag("sideOfRoad"), waypoint.flag("vehicleStopover"))
    return any(flags) or "heading" in waypoint.child("location")
