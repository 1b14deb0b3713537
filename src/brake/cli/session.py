"""`brake session`."""

import sys
from pathlib import Path
from typing import TypeVar

import click

from brake.cli.options import DOLLARS, DURATION, NONE, PERCENT, WholeOrNone
from brake.core import labels
from brake.core.host_patterns import host_pattern
from brake.core.ids import NAME
from brake.core.money import MICRO
from brake.core.on_cap import ON_CAP_MODES, OnCap
from brake.core.windows import DAY, SECOND
from brake.session.environment import BRAKE_SECRETS, base_url_variables, key_variables

_T = TypeVar("_T")

_DEFAULT_BUDGET_MICROS = 5_000_000
_LONGEST_TTL_DAYS = 366
_COUNT = WholeOrNone(10_000_000)


def _name(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not NAME.fullmatch(value):
        raise click.BadParameter("use up to 128 letters, digits, dots, dashes and underscores")
    return value


def _hosts(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(host_pattern(value) for value in values)
    except ValueError as problem:
        raise click.BadParameter(f"it {problem}. Repeat the flag for more.") from None


def _project(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    return None if value is None else labels.checked(value, "--project")


def _tags(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(equals for _, equals, _ in pairs):
        raise click.BadParameter("write it as KEY=VALUE, such as ticket=SHOP-12")
    return labels.checked_tags({name.strip(): value for name, _, value in pairs}, "--tag")


def _key_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """An error repeats only a name that Brake knows, since `--keep-env $NAME` gives the key itself."""
    barred = (*BRAKE_SECRETS, *base_url_variables())
    for value in values:
        if value in barred or not value.isidentifier():
            name = value.partition("=")[0]
            shown = f" ({name})" if name in (*barred, *key_variables()) else ""
            raise click.BadParameter(f"give only the name of a provider key's variable{shown}")
    return values


def _micros(flag: int | None, setting: int | None) -> int | None:
    return flag if flag is not None or setting is None else setting // MICRO


def _number(flag: int | str | None, otherwise: int | _T | None) -> int | _T | None:
    """None for a flag that says `none`."""
    if flag is None:
        return otherwise
    return None if flag == NONE else int(flag)


class _KeepsFlags(click.Command):
    """Keeps the session's own arguments as they were typed, for the command that carries a run on."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        rest = super().parse_args(ctx, args)
        flags = typed[: len(typed) - len(ctx.params.get("command") or ())]
        ctx.meta["flags"] = flags[:-1] if flags[-1:] == ["--"] else flags
        return rest


@click.command(cls=_KeepsFlags, context_settings={"allow_interspersed_args": False})
@click.option("--budget", type=DOLLARS, help="The most that this run can spend.  [default: 5]")
@click.option(
    "--day-budget",
    type=DOLLARS,
    help="The cap for a day, over all sessions with this --agent.  [default: 20]",
)
@click.option(
    "--on-cap",
    type=click.Choice(ON_CAP_MODES, case_sensitive=False),
    help="At a cap: refuse the call, end the command, pause it, or pause and ask.  [default: refuse]",
)
@click.option(
    "--wrap-up", type=PERCENT, metavar="PERCENT", help="Tell the agent to finish up at this share of a cap."
)
@click.option(
    "--quota",
    type=PERCENT,
    metavar="PERCENT",
    help="On a Claude or ChatGPT plan, stop at this share of the 5-hour or weekly quota.",
)
@click.option(
    "--max-output",
    type=_COUNT,
    metavar="TOKENS",
    help="Limit each reply, so that more small calls can run side by side.",
)
@click.option(
    "--per-minute", type=_COUNT, metavar="N|none", help="More calls than this in a minute count as a loop."
)
@click.option(
    "--identical",
    type=_COUNT,
    metavar="N|none",
    help="How many identical requests, or tool steps, make a loop.",
)
@click.option(
    "--agent",
    metavar="NAME",
    callback=_name,
    help="The name that the day cap and reports go by.  [default: cli, or the agent of BRAKE_KEY]",
)
@click.option(
    "--project",
    metavar="NAME",
    callback=_project,
    help="The project, for caps and reports.  [default: the git repository's name, or the folder's]",
)
@click.option(
    "--tag",
    "tags",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_tags,
    help="A label for reports. Repeatable. `branch` is set from git.",
)
@click.option(
    "--ttl", type=DURATION, default="12h", show_default=True, help="How long the session may make calls."
)
@click.option(
    "--parent-key",
    metavar="ID",
    callback=_name,
    help="With the admin token: run on a server, under this key.",
)
@click.option("--strict", is_flag=True, help="Refuse calls whose cost has no bound, such as web search.")
@click.option(
    "--isolate", is_flag=True, help="Run in a sandbox that hides Brake's files (Linux, with bubblewrap)."
)
@click.option(
    "--lock-network", is_flag=True, help="As --isolate, and block all traffic that does not go through Brake."
)
@click.option(
    "--allow-host",
    "allow_hosts",
    metavar="HOST[:PORT]",
    multiple=True,
    callback=_hosts,
    help="With --lock-network: let the command reach *.example.com, localhost:5432 or the like.",
)
@click.option("--no-intercept", is_flag=True, help="Open no TLS: cap only programs that read a base URL.")
@click.option(
    "--unmetered",
    metavar="HOST",
    multiple=True,
    callback=_hosts,
    help="Let calls to this host through with no cap. Repeatable.",
)
@click.option(
    "--keep-env",
    metavar="NAME",
    multiple=True,
    callback=_key_names,
    help="Give the command this real provider key, and let its calls by with no cap. Repeatable.",
)
@click.option(
    "--summary-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the closing JSON summary to this file.",
)
@click.option(
    "--fail-on-stop",
    is_flag=True,
    help="Exit 3 (4 for a loop), not 0, if Brake stopped a call, cut a reply or blocked a paid host.",
)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def session(
    budget: int | None,
    day_budget: int | None,
    on_cap: OnCap | None,
    wrap_up: int | str | None,
    quota: int | str | None,
    max_output: int | str | None,
    per_minute: int | str | None,
    identical: int | str | None,
    agent: str | None,
    project: str | None,
    tags: dict[str, str],
    ttl: int,
    parent_key: str | None,
    strict: bool,
    isolate: bool,
    lock_network: bool,
    allow_hosts: tuple[str, ...],
    no_intercept: bool,
    unmetered: tuple[str, ...],
    keep_env: tuple[str, ...],
    summary_file: Path | None,
    fail_on_stop: bool,
    command: tuple[str, ...],
) -> None:
    """Run an agent, or any command, under a budget.

    \b
      brake session --budget 5 -- claude
      brake session --budget 0.50 --fail-on-stop -- python agent.py

    It needs no server. With BRAKE_KEY, BRAKE_URL or --parent-key, it uses a running `brake start`.
    Inside another session, it is a child that counts against that one too.
    """
    from msgspec import UNSET

    from brake.admin.minting import SessionRequest
    from brake.cli.access import program
    from brake.core import paths
    from brake.policy.settings import file
    from brake.session.options import Options
    from brake.session.parent import find as find_parent
    from brake.session.run import run

    if ttl > _LONGEST_TTL_DAYS * DAY:
        raise click.BadParameter(f"the longest is {_LONGEST_TTL_DAYS}d", param_hint="--ttl")
    if lock_network and no_intercept:
        raise click.UsageError("--lock-network works by interception, so it cannot go with --no-intercept.")
    if allow_hosts and not lock_network:
        raise click.UsageError("--allow-host needs --lock-network. Without that, every host is allowed.")
    parent = find_parent()
    if parent and parent_key:
        raise click.UsageError("Inside a session, a new one is its child, so --parent-key cannot be used.")
    if summary_file:
        try:
            summary_file.write_text("")  # Also, an earlier run's summary must not pass for this one's.
        except OSError as problem:
            raise click.BadParameter(
                f"{summary_file}: {problem.strerror}", param_hint="--summary-file"
            ) from None
    defaults = file.load(paths.settings_file(program())).session
    intercept = lock_network or (defaults.intercept and not no_intercept)
    if unmetered and not intercept:
        off = "--no-intercept" if no_intercept else "the setting session.intercept off"
        raise click.UsageError(f"--unmetered does nothing with {off}, which lets every host by.")
    budget = _micros(budget, defaults.budget)
    asked = SessionRequest(
        _DEFAULT_BUDGET_MICROS if budget is None else budget,
        day_budget if parent else _micros(day_budget, defaults.day_budget),
        agent,
        ttl // SECOND,
        parent_key,
        strict=strict,
        quota_percent=_number(quota, defaults.quota_percent),
        max_output=_number(max_output, None),
        per_minute=_number(per_minute, UNSET),
        identical=_number(identical, UNSET),
        project=project,
        tags=tags,
    )
    options = Options(
        command,
        program(),
        isolate or lock_network,
        keep_env,
        summary_file,
        fail_on_stop,
        intercept=intercept,
        unmetered=(unmetered or defaults.unmetered) if intercept else (),
        lock_network=lock_network,
        allow_hosts=allow_hosts or defaults.allow_hosts,
        on_cap=on_cap or defaults.on_cap or "refuse",
        flags=click.get_current_context().meta["flags"],
        wrap_up_percent=_number(wrap_up, defaults.wrap_up_percent),
        parent=parent,
    )
    sys.exit(run(asked, options))
