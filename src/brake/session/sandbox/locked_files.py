"""What `--lock-network` changes in the file system: how names are looked up, and the sockets on it.

A network namespace does not hold back a Unix socket that has a path, and nor does a read-only mount. The
program behind one, such as an SSH master or a caching resolver, has the machine's whole network.
"""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Sockets come and go in these, so the sandbox gets empty ones.
EMPTIED = ("/run", "/var/run", "/tmp", "/var/tmp")
# NixOS's programs and removable disks.
STILL_SHOWN = ("/run/current-system", "/run/booted-system", "/run/opengl-driver", "/run/media")


def name_service(folder: str) -> dict[Path, Path]:
    """Writes files that send every look-up to Brake's resolver. Returns them by the file that each covers."""
    texts = {
        "resolv.conf": b"nameserver 127.0.0.1\n",
        "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n".encode(),
    }
    with suppress(OSError):
        switch = Path("/etc/nsswitch.conf").read_bytes()
        texts["nsswitch.conf"] = re.sub(rb"(?m)^\s*hosts\s*:.*", b"hosts: files dns", switch)
    copies = {}
    for name, text in texts.items():
        if os.path.exists(usual := Path("/etc", name)):  # With no such file, the defaults do the same.
            copy = copies[usual.resolve()] = Path(folder, name)
            copy.write_bytes(text)
    return copies


def bound_sockets() -> Iterator[Path]:
    """The Unix sockets that programs on this machine have bound to a path."""
    for line in set(re.findall(rb"(?m)^(?:\S+ +){7}(/.*)", Path("/proc/net/unix").read_bytes())):
        path = Path(os.path.realpath(os.fsdecode(line)))
        with suppress(OSError):
            if path.is_socket():
                yield path
