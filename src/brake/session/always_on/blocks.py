"""What Brake adds to a shell's startup file.

The wrappers go first on PATH, which scripts and commands such as `xargs` inherit. Each agent also gets a
function, which holds when a version manager later puts its own folder first. A function of the user's own is
left alone: it reaches the wrapper through PATH. Inside a session the block does nothing.
"""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

_MISSING = (
    "brake: %s was not started, because its wrapper is gone. After `brake disable`, open a new shell. "
    r"Otherwise run `brake enable`.\nTo run it with no cap: command %s\n"
)


def posix(folder: Path, names: Sequence[str]) -> str:
    """For bash and zsh, and for the plain sh that may also read ~/.profile."""
    place = _from_home(folder, shlex.quote)
    # `function NAME` is not expanded as an alias, as `NAME()` is. Plain sh cannot parse it, hence the eval.
    return f"""\
if [ -z "${{BRAKE_SESSION-}}" ] || [ -z "${{BRAKE_URL-}}" ]; then
    case $PATH in {place}:*) ;; *) export PATH={place}:"$PATH" ;; esac
    _brake_run() {{
        _brake_agent=$1
        shift
        if [ -x {place}/"$_brake_agent" ]; then
            {place}/"$_brake_agent" "$@"
        else
            printf '{_MISSING}' "$_brake_agent" "$_brake_agent" >&2
            return 1
        fi
    }}
    if [ -n "${{BASH_VERSION-}}${{ZSH_VERSION-}}" ]; then
        for _brake_agent in {" ".join(names)}; do
            typeset -f $_brake_agent >/dev/null ||
                eval "function $_brake_agent {{ _brake_run $_brake_agent \\"\\$@\\"; }}"
        done
        unset _brake_agent
    fi
fi
"""


def fish(folder: Path, names: Sequence[str]) -> str:
    place = _from_home(folder, _fish_quote)
    return f"""\
if test -z "$BRAKE_SESSION"; or test -z "$BRAKE_URL"
    test "$PATH[1]" = {place}; or set -gx PATH {place} $PATH
    for _brake_agent in {" ".join(names)}
        functions -q $_brake_agent; and continue
        function $_brake_agent --inherit-variable _brake_agent
            set -l wrapper {place}/$_brake_agent
            if test -x $wrapper
                $wrapper $argv
            else
                printf '{_MISSING}' $_brake_agent $_brake_agent >&2
                return 1
            end
        end
    end
    set -e _brake_agent
end
"""


def _from_home(folder: Path, quote: Callable[[str], str]) -> str:
    """People share their startup files between machines, on which their home folders differ."""
    if folder.is_relative_to(Path.home()):
        return f'"$HOME"/{quote(str(folder.relative_to(Path.home())))}'
    return quote(str(folder))


def _fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
