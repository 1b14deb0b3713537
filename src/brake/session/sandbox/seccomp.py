"""A system call filter that refuses the two ioctls which push input into a terminal.

The command shares the user's terminal, so it could otherwise leave a line for their shell to run. Giving
it a terminal session of its own would also stop that, but would break Ctrl-C, resizing and job control.
"""

import errno
import os
import struct

from brake.core.errors import BrakeError

# For each machine: the (audit architecture, system call number) of ioctl in every ABI that it can run.
IOCTL = {
    "x86_64": [(0xC000003E, 16), (0xC000003E, 0x40000000 + 514), (0x40000003, 54)],
    "aarch64": [(0xC00000B7, 29), (0x40000028, 54)],
}
TIOCSTI, TIOCLINUX = 0x5412, 0x541C

LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
# Offsets in struct seccomp_data. The kernel reads 32 bits of a request.
NUMBER, ARCHITECTURE, REQUEST = 0, 4, 24
ALLOW, REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM


def program() -> bytes:
    """Classic BPF. An instruction is (operation, how many to skip if true, if false, operand)."""
    machine = os.uname().machine
    if machine not in IOCTL:
        raise BrakeError("failed", f"brake: --isolate works on {' and '.join(IOCTL)}, not on {machine}.")
    instructions = []
    for architecture, number in IOCTL[machine]:
        instructions += [
            (LOAD, 0, 0, ARCHITECTURE),
            (JUMP_IF_EQUAL, 0, 6, architecture),
            (LOAD, 0, 0, NUMBER),
            (JUMP_IF_EQUAL, 0, 4, number),
            (LOAD, 0, 0, REQUEST),
            (JUMP_IF_EQUAL, 1, 0, TIOCSTI),
            (JUMP_IF_EQUAL, 0, 1, TIOCLINUX),
            (RETURN, 0, 0, REFUSE),
        ]
    instructions.append((RETURN, 0, 0, ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in instructions)
