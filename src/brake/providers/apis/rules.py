"""What a paid API asks of a request, on all of its routes."""

from brake.formats.base import Request


class RequestRules:
    def check(self, request: Request) -> None:
        """Refuses a request that must not be sent as it is."""

    def mask(self, request: Request) -> list[str]:
        """What the request asks for in its headers."""
        return []
