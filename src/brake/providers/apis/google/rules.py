"""What Google's three origins ask of a request, and which of their errors are billed."""

from brake.core.errors import invalid_request
from brake.core.text import printable
from brake.formats.base import Request
from brake.providers.apis.rules import RequestRules

NOT_FOUND = (404,)  # Billed like a success.
_MASK_PARAMETERS = ("fields", "$fields")
# Google's other `$` parameters can replace a request's method, headers or body.
_SYSTEM_PARAMETERS = (
    *(*_MASK_PARAMETERS, "key", "access_token", "quotaUser"),
    *("alt", "$alt", "prettyPrint", "$prettyPrint", "$.xgafv"),
)


class GoogleRules(RequestRules):
    def check(self, request: Request) -> None:
        if request.method == "GET" and request.body:
            raise invalid_request("a GET request to Google takes no body.")
        for name, _ in request.query:
            # A POST's own fields belong in its body, where they are priced.
            if (request.method == "POST" or name.startswith("$")) and name not in _SYSTEM_PARAMETERS:
                raise invalid_request(f"the query parameter {printable(name, 60)} cannot be priced here.")

    def mask(self, request: Request) -> list[str]:
        return field_mask(request)


def field_mask(request: Request) -> list[str]:
    """Every field that the request names, wherever it names it."""
    masks = [value for name, value in request.query if name in _MASK_PARAMETERS]
    masks.append(request.headers.get("x-goog-fieldmask", ""))
    return [field.strip() for mask in masks for field in mask.split(",") if field.strip()]
