"""Opens Brake's listening sockets inside the sandbox's network, and hands them out to the session.

A socket stays in the network where it was made, so the session serves these from outside. Joining that
network takes a process of its own, which has one thread and need never come back. The command itself
never has the rights that binding a low port or adding an address needs.
"""

import ctypes
import fcntl
import json
import os
import socket
import struct
import sys

DNS_PORT = 53
_NS_GET_USERNS = 0xB701
_RTM_NEWADDR, _REQUEST_CREATE_ACK = 20, 0x405
_IFA_LOCAL, _IFA_F_NODAD = 2, 2


def send() -> None:
    """Sends the resolver's socket, then one for each of the listeners, in their order."""
    channel, pid, networks, listeners = json.loads(sys.argv[1])
    try:
        _join(pid)
        for network in networks:
            _add_to_loopback(network)
        resolver = socket.socket(type=socket.SOCK_DGRAM)
        resolver.bind(("127.0.0.1", DNS_PORT))
        with socket.socket(fileno=channel) as session:
            socket.send_fds(session, [b"!"], [resolver.fileno()])
            for address, port in listeners:
                with _listen(address, port) as listener:
                    socket.send_fds(session, [b"!"], [listener.fileno()])
    except OSError as problem:
        sys.exit(problem.strerror)


def _join(pid: int) -> None:
    """The user namespace that owns the network is not always the command's own, so the kernel is asked."""
    libc = ctypes.CDLL(None, use_errno=True)
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    if os.path.samestat(os.fstat(network), os.stat("/proc/self/ns/net")):
        sys.exit("it has no network of its own")
    for namespace in (fcntl.ioctl(network, _NS_GET_USERNS), network):
        if libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _add_to_loopback(network: str) -> None:
    """As `ip address add NETWORK dev lo`, which makes every address of an IPv4 network local."""
    text, _, prefix = network.partition("/")
    family = socket.AF_INET6 if ":" in text else socket.AF_INET
    address = socket.inet_pton(family, text)
    body = struct.pack("=BBBBI", family, int(prefix), _IFA_F_NODAD, 0, socket.if_nametoindex("lo"))
    body += struct.pack("=HH", 4 + len(address), _IFA_LOCAL) + address
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(body), _RTM_NEWADDR, _REQUEST_CREATE_ACK, 1, 0) + body)
        if error := -struct.unpack_from("=i", kernel.recv(4096), 16)[0]:
            raise OSError(error, os.strerror(error))


def _listen(address: str, port: int) -> socket.socket:
    """An empty address stands for all of them."""
    both = not address and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    return socket.create_server((address, port), family=family, backlog=1024, dualstack_ipv6=both)
