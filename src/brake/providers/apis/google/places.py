"""The Places API. The dearest field in a request's mask sets its price, and an unknown one is the dearest."""

import re
from collections.abc import Mapping

from brake.formats.base import Request
from brake.pricing.skus import Tariff
from brake.providers.apis.bill import Bill
from brake.providers.apis.google.rules import NOT_FOUND, field_mask

_TIERS = ("ids_only", "essentials", "pro", "enterprise", "enterprise_atmosphere")
_IDS, _ESSENTIALS, _PRO, _ENTERPRISE, _TOP = range(len(_TIERS))
_PATH = re.compile(r"\w+(?:\.\w+)*", re.ASCII)
_REDIRECTS = (301, 302, 303, 307, 308)


def _fold(name: str) -> str:
    """Google takes both camelCase and snake_case."""
    return name.replace("_", "").lower()


def _at(tier: int, names: str) -> dict[str, int]:
    return dict.fromkeys(_fold(names).split(), tier)


_DETAILS = (
    _at(_IDS, "id name attributions movedPlace movedPlaceId photos")
    | _at(
        _ESSENTIALS,
        """addressComponents addressDescriptor adrFormatAddress formattedAddress location plusCode
        postalAddress shortFormattedAddress types viewport""",
    )
    | _at(
        _PRO,
        """accessibilityOptions businessStatus containingPlaces displayName googleMapsLinks googleMapsUri
        iconBackgroundColor iconMaskBaseUri openingDate primaryType primaryTypeDisplayName
        pureServiceAreaBusiness subDestinations timeZone utcOffsetMinutes""",
    )
    | _at(
        _ENTERPRISE,
        """currentOpeningHours currentSecondaryOpeningHours internationalPhoneNumber nationalPhoneNumber
        priceLevel priceRange rating regularOpeningHours regularSecondaryOpeningHours transitStation
        userRatingCount websiteUri""",
    )
)
# A search has no Essentials tier.
_SEARCHED = (
    {name: _PRO if tier == _ESSENTIALS else tier for name, tier in _DETAILS.items()}
    | _at(_IDS, "consumerAlert")
    | _at(_PRO, "photos googleMapsTypeLabel entrances navigationPoints")
)
_BESIDE_PLACES = _at(_IDS, "nextPageToken") | _at(_PRO, "searchUri")


def _tier_of(path: str, tiers: Mapping[str, int]) -> int:
    return tiers.get(_fold(path.partition(".")[0]), _TOP) if _PATH.fullmatch(path) else _TOP


def _search_tier(request: Request) -> int:
    tiers = (
        _tier_of(path.removeprefix("places."), _SEARCHED if path.startswith("places.") else _BESIDE_PLACES)
        for path in field_mask(request)
    )
    return max(tiers, default=_TOP)


def text_search(request: Request, tariff: Tariff) -> Bill:
    return _bill(f"places.text_search.{_TIERS[_search_tier(request)]}", tariff)


def nearby_search(request: Request, tariff: Tariff) -> Bill:
    return _bill(f"places.nearby_search.{_TIERS[max(_PRO, _search_tier(request))]}", tariff)


def details(request: Request, tariff: Tariff) -> Bill:
    tier = max((_tier_of(path, _DETAILS) for path in field_mask(request)), default=_TOP)
    if tier >= _PRO and any(_fold(name) == "sessiontoken" for name, _ in request.query):
        tier = _TOP  # The price of ending an autocomplete session, whatever the fields.
    return _bill(f"places.details.{_TIERS[tier]}", tariff)


def autocomplete(request: Request, tariff: Tariff) -> Bill:
    return _bill("places.autocomplete", tariff)


def photo(request: Request, tariff: Tariff) -> Bill:
    return Bill("places.photo", tariff["places.photo"], billed_errors=(*_REDIRECTS, *NOT_FOUND))


def _bill(sku: str, tariff: Tariff) -> Bill:
    return Bill(sku, tariff[sku], billed_errors=NOT_FOUND)
