"""Tells the person where a session has tighter limits than its flags asked for."""

from collections.abc import Iterator

from msgspec import UNSET

from brake.admin.minting import SessionRequest
from brake.core.text import command
from brake.session.hosts import Host
from brake.session.options import Options


def is_strict(host: Host, asked: SessionRequest) -> bool:
    return asked.strict or bool(host.session.limits and host.session.limits.strict)


def notes(host: Host, asked: SessionRequest, options: Options) -> Iterator[str]:
    if host.parent and (options.keep_env or options.unmetered):
        yield "brake: in a child session, --unmetered and --keep-env open no more than its parent has."
    if (limits := host.session.limits) is None:
        return
    flags = (
        ("--per-minute", asked.per_minute, limits.per_minute),
        ("--identical", asked.identical, limits.identical),
        ("--max-output", asked.max_output or UNSET, limits.max_output),
    )
    for flag, wanted, in_force in flags:
        if wanted is UNSET or wanted == in_force:
            continue
        warning = f"brake: warning: {flag} stays at {in_force}, since"
        if host.parent:
            yield f"{warning} a child session can only tighten its parent's."
        else:
            change = command("org", "set", flag, str(wanted or "none"))
            yield f"{warning} a session on a server can only tighten it. An admin can run: {change}"
