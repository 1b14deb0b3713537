"""Reads an agent's command line. Whatever follows `--` is a prompt, and holds no flags."""

from collections.abc import Iterable, Sequence

from brake.agents.reading import unmetered


def before_dashes(args: Sequence[str]) -> list[str]:
    return list(args[: args.index("--")] if "--" in args else args)


def has_flag(args: Sequence[str], *names: str) -> bool:
    return any(word.partition("=")[0] in names for word in before_dashes(args))


def take_option(args: list[str], *names: str) -> tuple[list[str], list[str]]:
    """The values of an option, as `--name X`, `--name=X` or `-nX`, and the arguments without it."""
    values, rest = [], []
    words = iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            rest += [word, *words]
        elif word in names:
            values.append(next(words, ""))
        elif equals and name in names:
            values.append(value)
        elif word[:2] in names:
            values.append(word[2:])
        else:
            rest.append(word)
    return values, rest


def subcommand(args: Iterable[str], *valued: str) -> str:
    """The first word that is neither a flag nor the value of one of the `valued` options."""
    return next((word for word in take_option(list(args), *valued)[1] if not word.startswith("-")), "")


def refuse_remote_work(agent: str, args: list[str], flags: Iterable[str], commands: Iterable[str]) -> None:
    """Refuses the flags and subcommands that hand the work to a process outside the session."""
    found = [flag for flag in flags if has_flag(args, flag)] + [
        name for name in commands if args[:1] == [name]
    ]
    if found:
        raise unmetered(f"`{agent} {found[0]}`", "Its calls would be made outside this session.")
