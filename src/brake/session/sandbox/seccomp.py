"""A system call filter that refuses the two ioctls which push input into a terminal.

The command shares the user's terminal, so it could otherwise leave a line for their shell to run. Giving
it a terminal session of its own would also stop that, but would break Ctrl-C, resizing and job control.

Under `--lock-network` it also refuses the kinds of socket that a network namespace does not confine, such
as a virtual machine's to its host, and io_uring, which makes sockets without a system call.
"""

import errno
import os
import socket
import struct

from brake.core.errors import BrakeError

# For each machine: the (audit architecture, system call number) of ioctl in every ABI that it can run.
IOCTL = {
    "x86_64": [(0xC000003E, 16), (0xC000003E, 0x40000000 + 514), (0x40000003, 54)],
    "aarch64": [(0xC00000B7, 29), (0x40000028, 54)],
}
SOCKET = {
    "x86_64": [(0xC000003E, 41), (0xC000003E, 0x40000000 + 41), (0x40000003, 359)],
    "aarch64": [(0xC00000B7, 198), (0x40000028, 281)],
}
# It takes the family from memory, which a filter cannot read. Its call number 1 makes a socket.
I386_SOCKETCALL, MAKE_SOCKET = (0x40000003, 102), 1
IO_URING_SETUP = (425, 0x40000000 + 425)
AF_NETLINK = 16
CONFINED_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, AF_NETLINK)
TIOCSTI, TIOCLINUX = 0x5412, 0x541C

LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
# Offsets in struct seccomp_data. The kernel reads 32 bits of a request.
NUMBER, ARCHITECTURE, FIRST_ARGUMENT, REQUEST = 0, 4, 16, 24
ALLOW, REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
ABSENT = 0x00050000 | errno.ENOSYS

Instruction = tuple[int, int, int, int]


def program(locked: bool) -> bytes:
    """Classic BPF. An instruction is (operation, how many to skip if true, if false, operand)."""
    machine = os.uname().machine
    if machine not in IOCTL:
        raise BrakeError("failed", f"brake: the sandbox works on {' and '.join(IOCTL)}, not on {machine}.")
    instructions = []
    for call in IOCTL[machine]:
        instructions += _rule(call, REQUEST, (TIOCSTI, TIOCLINUX), REFUSE, ALLOW)
    if locked:
        for call in SOCKET[machine]:
            instructions += _rule(call, FIRST_ARGUMENT, CONFINED_FAMILIES, ALLOW, REFUSE)
        instructions += _rule(I386_SOCKETCALL, FIRST_ARGUMENT, (MAKE_SOCKET,), REFUSE, ALLOW)
        for number in IO_URING_SETUP:
            instructions += [(LOAD, 0, 0, NUMBER), (JUMP_IF_EQUAL, 0, 1, number), (RETURN, 0, 0, ABSENT)]
    instructions.append((RETURN, 0, 0, ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in instructions)


def _rule(
    call: tuple[int, int], argument: int, values: tuple[int, ...], if_among: int, otherwise: int
) -> list[Instruction]:
    """Decides one system call by one of its arguments. Any other call goes on to the next rule."""
    architecture, number = call
    decision = [
        (LOAD, 0, 0, argument),
        *((JUMP_IF_EQUAL, len(values) - place, 0, value) for place, value in enumerate(values)),
        (RETURN, 0, 0, otherwise),
        (RETURN, 0, 0, if_among),
    ]
    return [
        (LOAD, 0, 0, ARCHITECTURE),
        (JUMP_IF_EQUAL, 0, len(decision) + 2, architecture),
        (LOAD, 0, 0, NUMBER),
        (JUMP_IF_EQUAL, 0, len(decision), number),
        *decision,
    ]
