"""What an isolated command sees of the file system.

Everything is read-only but the project, the temporary folders and the agents' own state. Brake's files
are hidden, and neither they nor Brake's code can be moved aside to be replaced.
"""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import brake
from brake.agents.connection import Connection
from brake.agents.registry import PROFILES
from brake.core import paths
from brake.core.errors import BrakeError
from brake.session import shims
from brake.session.sandbox import locked_files

# Where services listen that would run a command outside the sandbox, or open a shared ledger.
SERVICES = (
    *("/run/user", "/run/dbus", "/run/systemd/private", "/run/screen", "/run/postgresql"),
    *("/run/docker.sock", "/run/containerd", "/run/podman", "/tmp/.X11-unix"),
)
LARGEST_SEARCHED = 4 * 2**20


class Mount(NamedTuple):
    option: str
    source: str = ""


WRITABLE, READ_ONLY, SCRATCH, HIDDEN = "--bind", "--ro-bind", "--tmpfs", "hidden"


def arguments(
    secrets: Collection[str], env: Mapping[str, str], connection: Connection, locked: bool
) -> list[str]:
    """bubblewrap's options. `secrets` are the values that were kept out of the environment."""
    home, project = Path.home().resolve(), Path.cwd()
    state = {path.resolve() for path in _state(home, env) if path.exists()}
    code = {Path(sys.prefix), Path(sys.base_prefix), Path(brake.__file__).parent}
    mounts = {Path("/"): Mount(READ_ONLY, "/")}
    if locked:
        emptied = _emptied(home, env)
        mounts |= emptied
        state -= emptied.keys()
    if home.is_dir() and home not in mounts and not home.is_relative_to(project):
        mounts |= _home(home)
    mounts |= {path: Mount(WRITABLE, str(path)) for path in (*(state - {home}), project)}
    mounts |= {path.resolve(): Mount(READ_ONLY, str(path)) for path in code}
    _clean_own_copies(secrets, connection)
    mounts |= _without_secrets(home, project, secrets, connection)

    private = list(_brakes_files(mounts))
    hidden = {path.resolve() for path in (*private, *_services(home, env)) if os.path.exists(path)}
    for path in sorted(hidden, reverse=True):  # A folder replaces whatever was planned inside it.
        if project.is_relative_to(path):
            raise _cannot(f"the current folder is inside {path}, which it must hide")
        mounts = {at: mount for at, mount in mounts.items() if not at.is_relative_to(path)}
        mounts[path] = Mount(HIDDEN) if path.is_dir() else Mount(READ_ONLY, os.devnull)
    for path in (*private, *code):
        _pin(path, mounts)
    mounts[Path(connection.folder).resolve()] = Mount(WRITABLE, connection.folder)
    if locked:
        covers = {path: Path(os.devnull) for path in locked_files.bound_sockets() if _shown(path, mounts)}
        covers |= locked_files.name_service(connection.folder)
        mounts |= {path: Mount(READ_ONLY, str(cover)) for path, cover in covers.items()}
    return _options(mounts)


def _emptied(home: Path, env: Mapping[str, str]) -> dict[Path, Mount]:
    folders = {Path(path).resolve() for path in (*locked_files.EMPTIED, env.get("TMPDIR")) if path}
    mounts = {path: Mount(SCRATCH) for path in folders - {home, Path("/")} if path.is_dir()}
    shown = [path for path in locked_files.STILL_SHOWN if os.path.isdir(path)]
    return mounts | {Path(path): Mount(READ_ONLY, path) for path in shown}


def _brakes_files(mounts: Mapping[Path, Mount]) -> Iterator[Path]:
    """Brake's folders, here and in their usual places, and the links that lead out of them."""
    usual = (Path.home() / name for name in (".local/share/brake", ".config/brake"))
    for folder in (paths.data_dir(), paths.config_dir(), paths.relayplane_file().parent, *usual):
        if _writable(folder.resolve(), mounts):  # Else the command could make it, with settings of its own.
            paths.make_private_dir(folder.resolve())
        yield folder
        yield from (entry for entry in folder.glob("*") if entry.is_symlink())


def _home(home: Path) -> dict[Path, Mount]:
    """A scratch folder with the real entries in it, because agents keep lock files beside their state."""
    entries = {
        entry: Mount("--symlink", os.readlink(entry)) if entry.is_symlink() else Mount(READ_ONLY, str(entry))
        for entry in home.iterdir()
    }
    return {home: Mount(SCRATCH), **entries}


def _state(home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    yield from (Path(folder) for folder in ("/tmp", "/var/tmp", env.get("TMPDIR")) if folder)
    yield from (home / ".npm", Path(env.get("XDG_CACHE_HOME") or home / ".cache"))
    for profile in PROFILES:
        files = profile.files(os.environ)  # Not `env`, in which connecting may have moved the agent's home.
        if shims.find(profile.name, env["PATH"]):
            for folder in files.state_folders:
                os.makedirs(folder, exist_ok=True)
        yield from map(Path, (*files.state_folders, *files.state_files))


def _services(home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    yield from map(Path, SERVICES)
    yield home / ".docker"
    yield Path(env.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}")
    named = (env.get("XDG_RUNTIME_DIR"), env.get("TMUX", "").partition(",")[0], env.get("SSH_AUTH_SOCK"))
    yield from (Path(path) for path in named if path)


def _without_secrets(
    home: Path, project: Path, secrets: Collection[str], connection: Connection
) -> dict[Path, Mount]:
    """Copies of the usual places for a key, such as .bashrc and .env, with the session key in its place."""
    searched = [*home.glob(".*"), *project.glob(".env*")]
    searched += [Path(path) for profile in PROFILES for path in profile.files(os.environ).may_hold_keys()]
    mounts = {}
    for number, path in enumerate(searched):
        if text := _with_session_key(path, secrets, connection.key):
            copy = Path(connection.folder, f"copy-{number}")
            copy.write_bytes(text)
            mounts[path.resolve()] = Mount(READ_ONLY, str(copy))
    return mounts


def _clean_own_copies(secrets: Collection[str], connection: Connection) -> None:
    """Connecting an agent may have copied its settings, keys and all, to the session's folder."""
    for folder, _, names in os.walk(connection.folder):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink() and (text := _with_session_key(path, secrets, connection.key)):
                path.write_bytes(text)


def _with_session_key(path: Path, secrets: Collection[str], key: str) -> bytes | None:
    """The file with `key` in place of each secret, or None if it holds no secret."""
    if not (os.access(path, os.R_OK) and path.is_file() and path.stat().st_size <= LARGEST_SEARCHED):
        return None
    text = original = path.read_bytes()
    for secret in secrets:
        text = text.replace(os.fsencode(secret), key.encode())
    return None if text == original else text


def _pin(path: Path, mounts: dict[Path, Mount]) -> None:
    """Makes a mount point of each writable folder above `path`, since a mount point cannot be renamed."""
    for step in reversed((path, *path.parents)):
        real = step.resolve()
        if step.is_symlink():
            if _writable(step.parent.resolve(), mounts):
                raise _cannot(f"the command could replace the link {step}, and with it Brake's files")
            _pin(step.parent.resolve() / os.readlink(step), mounts)
        elif real not in mounts and _writable(real, mounts):
            if not real.exists():
                raise _cannot(f"the command could create {real}, which Brake would then read")
            mounts[real] = Mount(WRITABLE, str(real))


def _writable(path: Path, mounts: Mapping[Path, Mount]) -> bool:
    return _mount_of(path, mounts).option == WRITABLE


def _shown(path: Path, mounts: Mapping[Path, Mount]) -> bool:
    return _mount_of(path, mounts).option in (WRITABLE, READ_ONLY)


def _mount_of(path: Path, mounts: Mapping[Path, Mount]) -> Mount:
    return next(mounts[at] for at in (path, *path.parents) if at in mounts)


def _options(mounts: Mapping[Path, Mount]) -> list[str]:
    options, last = [], []
    kernel = {Path("/dev"): Mount("--dev"), Path("/proc"): Mount("--proc")}
    for path, (option, source) in sorted({**mounts, **kernel}.items()):  # A folder sorts before its contents.
        if option == HIDDEN:
            options += [SCRATCH, str(path)]
            last += ["--remount-ro", str(path)]
        else:
            options += [option, source, str(path)] if source else [option, str(path)]
    return options + last


def _cannot(reason: str) -> BrakeError:
    return BrakeError("failed", f"brake: the sandbox cannot be used here: {reason}.")
