"""Where Brake keeps its files."""

import os
from pathlib import Path


def _home() -> Path | None:
    home = os.environ.get("BRAKE_HOME")
    return Path(home).expanduser().absolute() if home else None


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).absolute() / "brake"


def data_dir() -> Path:
    return _home() or _xdg("XDG_DATA_HOME", ".local/share")


def config_dir() -> Path:
    return _home() or _xdg("XDG_CONFIG_HOME", ".config")


def ledger_file() -> Path:
    return data_dir() / "ledger.db"


def token_file() -> Path:
    return config_dir() / "config.json"


def token_files() -> list[Path]:
    """Moving XDG_CONFIG_HOME does not hide a token that was saved in the usual place."""
    return list(dict.fromkeys((token_file(), Path.home() / ".config/brake/config.json")))


def master_key_file() -> Path:
    return config_dir() / "master.key"


def relayplane_file() -> Path:
    return Path.home() / ".relayplane" / "config.json"


def settings_file(program: str = "brake") -> Path:
    own = config_dir() / "settings.json"
    if _home():
        return own
    if program == "relayplane" or (not own.exists() and relayplane_file().exists()):
        return relayplane_file()
    return own


def make_private_dir(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_private(path: Path, text: str) -> None:
    """Replaces a file atomically, through any symbolic link, readable by its owner alone."""
    import tempfile

    path = path.resolve()
    make_private_dir(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
