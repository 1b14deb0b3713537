"""A small filesystem that only this process and its children can see, and that ends with them."""

import ctypes
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

MEGABYTES = 2000
_NEW_MOUNT_NAMESPACE, _RECURSIVELY_PRIVATE, _REMOUNT, _DETACH = 0x20000, 0x44000, 32, 2
_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def small_disk():
    """Call it before any thread starts."""
    with tempfile.TemporaryDirectory(prefix="brake-soak-disk-") as folder:
        if (
            _libc.unshare(_NEW_MOUNT_NAMESPACE)
            or _libc.mount(None, b"/", None, _RECURSIVELY_PRIVATE, None)
            or _libc.mount(b"soak", folder.encode(), b"tmpfs", 0, b"size=%dm" % MEGABYTES)
        ):
            raise SystemExit(f"soak: cannot mount a filesystem: {os.strerror(ctypes.get_errno())}")
        try:
            yield Path(folder)
        finally:
            _libc.umount2(folder.encode(), _DETACH)


def fill(disk):
    """Takes every free block. Shrinking the disk first leaves few to take."""
    _resize(disk, (shutil.disk_usage(disk).used >> 20) + 8)
    with (disk / "filler").open("ab", buffering=0) as file:
        size = 8 << 20
        while size >= 4096:
            try:
                os.posix_fallocate(file.fileno(), file.seek(0, os.SEEK_END), size)
            except OSError:
                size //= 2


def free(disk):
    (disk / "filler").unlink()
    _resize(disk, MEGABYTES)


def _resize(disk, megabytes):
    _libc.mount(b"soak", bytes(disk), b"tmpfs", _REMOUNT, b"size=%dm" % megabytes)
