"""Makes docs/cli.md. scripts/cli-reference writes it, and a test fails if it is out of date."""

import click

from brake.cli import root

INTRODUCTION = """# Command reference

<!-- Written by scripts/cli-reference. -->

`relayplane` takes the same commands as `brake`. Amounts are typed as `5`, `$5`, `0.50` or `1,000`, and
durations as `90s`, `30m`, `12h` or `7d`. With `--json`, money is integer micro-dollars unless its name
ends in `usd` or `Usd`.

| Exit code | Meaning |
|---|---|
| 0 | Success |
| 1 | Any other failure |
| 2 | Bad arguments, or a broken settings file |
| 3 | Stop: a cap, a kill, no price, or a command that a session may not run |
| 4 | Stop: a loop |
| 5 | The virtual key is missing, unknown, revoked or expired |

`brake session` exits with its command's code.
"""


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, max_content_width=100)
    level = "###" if parent and parent.parent else "##"
    yield f"{level} {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from sections(command.get_command(context, child), child, context)


def reference():
    return "\n".join([INTRODUCTION, *sections(root, "brake")])


if __name__ == "__main__":
    print(reference(), end="")
