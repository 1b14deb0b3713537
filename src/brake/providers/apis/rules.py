"""What a paid API asks of a request, on all of its routes."""

from brake.formats.base import Request


class RequestRules:
    def check(self, request: Request) -> None:
        """Refuses a request that must not be sent as it is."""

    def mask(self, request: Request) -> list[str]:
        """The reply's fields that the request selects. Requests with different masks are not repeats."""
        return []
