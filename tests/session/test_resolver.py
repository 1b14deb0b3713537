"""The locked sandbox's DNS, without a network."""

import struct
from ipaddress import IPv4Address

from hypothesis import given
from hypothesis import strategies as st

from brake.session.sandbox import resolver
from brake.session.sandbox.resolver import Resolver

A, AAAA, TXT = 1, 28, 16


def query(name, kind=A):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + labels + struct.pack("!xHH", kind, 1)


def ask(dns, name, kind=A):
    """The reply's code, and its address if it has one."""
    reply = dns.answer(query(name, kind))
    return reply[3] & 15, IPv4Address(reply[-4:]) if reply[7] else None


def test_each_allowed_name_keeps_an_address_of_its_own_and_no_other_exists():
    asked = []
    dns = Resolver(lambda name: asked.append(name) or name.endswith(".example"))
    (_, one), (_, two) = ask(dns, b"one.example"), ask(dns, b"two.example")
    assert dns.names == {one: "one.example", two: "two.example"}
    assert ask(dns, b"ONE.Example") == (0, one)
    assert ask(dns, b"one.example", AAAA) == ask(dns, b"one.example", TXT) == (0, None)
    assert ask(dns, b"other.test") == ask(dns, b"other.test", TXT) == (3, None)
    asked.clear()
    for name in (b"\x1b[2J.example", b"a b.example", b"1.0.0.127.in-addr.arpa", b"a." * 130 + b"example"):
        assert ask(dns, name) == (3, None)
    assert asked == []  # What is asked about may be shown in the summary.


def test_the_names_are_bounded(monkeypatch):
    monkeypatch.setattr(resolver, "MOST_NAMES", 2)
    dns = Resolver(lambda name: True)
    assert [ask(dns, name)[0] for name in (b"a", b"b", b"c", b"a")] == [0, 0, 2, 0]


@given(st.integers(0, 30), st.binary(max_size=20))
def test_a_broken_query_gets_no_address_unless_its_name_is_allowed(cut, junk):
    reply = Resolver(lambda name: False).answer(query(b"one.example")[:cut] + junk)
    assert reply is None or (reply[3] & 15, reply[6:8]) == (3, b"\0\0")
