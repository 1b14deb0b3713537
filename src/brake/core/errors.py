"""The one error that Brake shows to people and to agents."""

from typing import Any, NamedTuple


class Kind(NamedTuple):
    status: int
    exit_code: int


KINDS = {
    "budget_exceeded": Kind(402, 3),
    "quota_reached": Kind(402, 3),
    "killed": Kind(403, 3),
    "unpriced_route": Kind(402, 3),
    "loop_detected": Kind(429, 4),
    "invalid_key": Kind(401, 5),
    "budget_held": Kind(503, 1),
    "budget_unavailable": Kind(503, 1),
    "invalid_request": Kind(400, 1),
    "unknown_route": Kind(404, 1),
    "upstream_unavailable": Kind(502, 1),
    "upstream_timeout": Kind(504, 1),
    # The rest come from commands and the admin API, never from a proxied call.
    "invalid_input": Kind(400, 2),
    "unauthorized": Kind(401, 1),
    "forbidden": Kind(403, 1),
    "inside_session": Kind(403, 3),
    "not_found": Kind(404, 1),
    "conflict": Kind(409, 1),
    "failed": Kind(500, 1),
}

STOPS = frozenset({"budget_exceeded", "quota_reached", "killed", "unpriced_route", "loop_detected"})
_STOP, _DO_NOT_RETRY = "brake: STOP. ", " Do not retry; ask the user."


class BrakeError(Exception):
    """A refusal or a failure.

    `message` is one line that names the cause, `advice` says what to do about it, and `fields` go into
    the JSON body under their own names. None of them may hold a secret or a part of a prompt.
    """

    def __init__(self, kind: str, message: str, *, status: int = 0, advice: str = "", **fields: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.status = status or KINDS[kind].status
        self.advice = advice
        self.fields = fields

    @property
    def cause(self) -> str:
        """`message` without the "brake: " that starts those which agents are shown."""
        return self.message.removeprefix("brake: ")

    @property
    def phrase(self) -> str:
        """`cause` without its full stop, for a title or a part of a sentence."""
        return self.cause.rstrip(".")

    @property
    def exit_code(self) -> int:
        return KINDS[self.kind].exit_code


def stopped_exit_code(kind: str) -> int:
    """Of a run that a refusal of this kind has ended."""
    return KINDS[kind if kind == "loop_detected" else "budget_exceeded"].exit_code


def invalid_input(message: str, field: str | None = None) -> BrakeError:
    """A bad argument, or a bad field in a request to the admin API."""
    if field is None:
        return BrakeError("invalid_input", message)
    return BrakeError("invalid_input", f"{field}: {message}", field=field)


def invalid_request(message: str, status: int = 400) -> BrakeError:
    """A proxied call that Brake cannot read."""
    return BrakeError("invalid_request", f"brake: {message}", status=status)


def unpriced(cause: str, detail: str) -> BrakeError:
    """A call with no price. `detail` gives the command that adds one, or says why none can."""
    return BrakeError("unpriced_route", f"{_STOP}{cause}.{_DO_NOT_RETRY}", advice=detail, detail=detail)


def unpriced_cause(refusal: BrakeError) -> str:
    """The sentence that names what has no price, without the words that are meant for an agent."""
    return refusal.message.removeprefix(_STOP).removesuffix(_DO_NOT_RETRY)


def unavailable(cause: str) -> BrakeError:
    """The call could not be checked against its caps, for now."""
    return BrakeError("budget_unavailable", f"brake: {cause}")
