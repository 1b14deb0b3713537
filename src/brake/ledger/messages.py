"""The refusals that the ledger makes, in words."""

from brake.core.errors import BrakeError, invalid_request
from brake.core.money import CENT, DOLLAR, ceil_div, micros_down, micros_up, usd, usd_cost
from brake.core.scopes import KEY, ORG, SESSION, Scope
from brake.core.text import command
from brake.core.windows import FOREVER, SECOND, iso

_USUAL_RAISE = 5 * DOLLAR

_THE_USER_CAN = "The user can "


def offered_raise(cap: int, shortfall: int) -> int:
    """As much again as the cap, up to $5, and enough for the refused call. In whole cents or dollars."""
    amount = max(min(cap, _USUAL_RAISE) or _USUAL_RAISE, shortfall)
    unit = DOLLAR if amount > _USUAL_RAISE else CENT
    return ceil_div(amount, unit) * unit


def raise_command(scope: str, period: str, shortfall: int = 0, cap: int = 0) -> str:
    by = usd(offered_raise(cap, shortfall)).removeprefix("$").removesuffix(".00")
    return command("raise", scope, "--by", by, *(() if period == "total" else ("--period", period)))


def resume_command(target: str) -> str:
    return command("resume") if target == ORG else command("resume", target)


def reset_command(target: str) -> str:
    """Ends a loop pause, and lifts no kill."""
    return command("resume", target, "--loop-only")


def budget_exceeded(scope: Scope, period: str, cap: int, spent: int, needed: int, ends: int) -> BrakeError:
    resets_at = None if ends == FOREVER else iso(ends)
    resets = f"The cap resets at {resets_at[:16]}Z" if resets_at else "The cap does not reset"
    return BrakeError(
        "budget_exceeded",
        f"brake: STOP. Spend cap reached for {scope} (cap {usd(cap)}). "
        "Do not retry; ask the user to raise the cap.",
        advice=f"Spent {usd_cost(spent)}, and this call needed up to {usd_cost(needed)}. {resets}. "
        f"The user can raise it with: {raise_command(scope.text, period, spent + needed - cap, cap)}",
        scope=scope.text,
        period=period,
        cap=micros_down(cap),
        spent=micros_up(spent),
        needed=micros_up(needed),
        resetsAt=resets_at,
    )


def quota_reached(provider: str, window: str, used_percent: float, resets_at: int, limit: int) -> BrakeError:
    """`limit` is the session's percentage, or 0 if it was the provider that refused."""
    whose = f"This session stops at {limit}%" if limit else "The provider refuses more calls"
    return BrakeError(
        "quota_reached",
        f"brake: STOP. Quota reached: the {provider} subscription's {window} window is "
        f"{used_percent:g}% used. Do not retry; ask the user.",
        advice=f"{whose}. The window resets at {iso(resets_at)[:16]}Z.",
        provider=provider,
        window=window,
        usedPercent=used_percent,
        resetsAt=iso(resets_at),
    )


def killed(target: Scope, reason: str) -> BrakeError:
    return BrakeError(
        "killed",
        f"brake: STOP. The kill switch is on for {target}. Do not retry; ask the user to lift it.",
        advice=f"The user can lift it with: {resume_command(target.text)}",
        target=target.text,
        reason=reason or "manual",
    )


def loop_detected(subject: Scope, pause: int, why: str) -> BrakeError:
    seconds = ceil_div(pause, SECOND)
    return BrakeError(
        "loop_detected",
        f"brake: STOP. Loop detected: {subject} is paused for {seconds}s. Do not retry; ask the user.",
        advice=f"{why} The user can reset it with: {resume_command(subject.text)}",
        retryAfter=seconds,
    )


def invalid_key(problem: str) -> BrakeError:
    return BrakeError("invalid_key", f"brake: the Brake key {problem}.")


def expired_session() -> BrakeError:
    # The way on is in the message, as that is all that most agents show.
    return invalid_key("has expired: its session reached its --ttl. Start a new one, with a longer --ttl")


def once_ended(advice: str, session: str, key_id: str) -> str:
    """A refusal's advice, without a command that worked only while its session lived."""
    facts, _, way_on = advice.partition(_THE_USER_CAN)
    own = {Scope(SESSION, session).text, Scope(KEY, key_id).text}
    return facts.rstrip() if own & set(way_on.split()) else advice


def too_dear(most: int) -> BrakeError:
    return invalid_request(f"this call could cost more than {usd(most)}, which is the most for one call.")


def budget_held(scope: Scope) -> BrakeError:
    return BrakeError(
        "budget_held",
        f"brake: other calls are holding the money left for {scope}. Try again.",
        advice="More calls fit side by side with a lower output limit, such as `brake session --max-output`.",
        scope=scope.text,
    )
