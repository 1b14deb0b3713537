"""Fifteen 60 MB bodies at once under a 1 GB cap on memory, and 5,000 connections that say nothing whole."""

import re
import resource
import socket
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from bench import bodies
from bench.rig import ROOMY, new_key, table
from brake.proxy.ingress.idle import MOST_CONNECTIONS
from tests.support.client import Request
from tests.support.waiting import wait_until

BODIES, BODY_BYTES = 15, 60_000_000
CAP_BYTES = 1_000_000_000
SILENT = 5_000


def _peak_mb(relay):
    status = Path(f"/proc/{relay.process.pid}/status").read_text()
    return f"{int(re.search(r'VmHWM:[^0-9]+([0-9]+)', status)[1]) * 1024 / 1e6:.0f}"


def _at_once(relay, requests):
    """Small calls go on meanwhile, and each must succeed."""
    small, waits, started = bodies.conversation(), [], time.monotonic()
    with ThreadPoolExecutor(BODIES) as threads:
        sent = [threads.submit(request.send) for request in requests]
        while wait(sent, timeout=0.05).not_done:
            body, began = small.replace(bodies.SERIAL, str(time.time_ns())).encode(), time.monotonic()
            assert Request(relay.url, "/v1/messages", body, relay.headers).send().status == 200
            waits.append(time.monotonic() - began)
    statuses = ", ".join(
        f"{n} of {status}" for status, n in Counter(each.result().status for each in sent).items()
    )
    return statuses, f"{time.monotonic() - started:.1f}", f"{max(waits) * 1000:.0f}", _peak_mb(relay)


def _plain_and_gzipped():
    """Each body is a shared start and an end of its own, so that Brake sees no loop."""
    start = bodies.conversation(BODY_BYTES).encode().removesuffix(b"]}")
    ends = [b',{"role":"user","content":"%d"}]}' % number for number in range(BODIES)]
    packer = zlib.compressobj(1, wbits=zlib.MAX_WBITS | 16)
    packed_start, packers = packer.compress(start), [packer.copy() for _ in ends]
    packed_ends = [each.compress(end) + each.flush() for each, end in zip(packers, ends, strict=True)]
    return [(start, end) for end in ends], [(packed_start, end) for end in packed_ends]


def _large_bodies(rig):
    plain, packed = _plain_and_gzipped()
    cases = (
        ("Plain", plain, "identity", ROOMY),
        ("Gzipped", packed, "gzip", ROOMY),
        ("Plain, with a key that cannot pay", plain, "identity", "0.01"),
    )
    for number, (name, each_body, encoding, total) in enumerate(cases):
        relay = rig.brake(rig.brake_home(f"bodies-{number}"))
        # It counts every private writable mapping, touched or not, so it is stricter than a container's.
        relay.process.rlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        headers = relay.headers | {"x-api-key": new_key(relay.env, total), "Content-Encoding": encoding}
        requests = [
            Request(relay.url, "/v1/messages", parts, headers | {"Content-Length": sum(map(len, parts))})
            for parts in each_body
        ]
        yield name, *_at_once(relay, requests)
        relay.stop()


def _silent_connections(rig):
    relay = rig.brake()
    for name, port in (("Proxy", relay.port), ("Admin", relay.api_port)):
        with ExitStack() as stack:
            for number in range(SILENT):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                with suppress(ConnectionError):
                    connection.sendall(b"POST /v1/messages HTTP/1.1\r\nHost: " * (number % 2))
            started = time.monotonic()
            assert Request(f"http://127.0.0.1:{port}", "/healthz", method="GET").send().status == 200
            wait_until(lambda: relay.process.num_fds() < MOST_CONNECTIONS + 100, "the oldest to be closed")
            yield name, relay.process.num_fds(), f"{time.monotonic() - started:.1f}", _peak_mb(relay)


def limits(rig):
    table(
        f"{BODIES} bodies of {BODY_BYTES // 1_000_000} MB at once",
        ("Bodies", "Replies", "Seconds", "Slowest small call, ms", f"Peak MB (cap: {CAP_BYTES // 10**6:,})"),
        _large_bodies(rig),
    )
    table(
        f"{SILENT:,} idle and half-sent connections",
        ("Port", f"Open files left (limit: {MOST_CONNECTIONS:,} connections)", "After, s", "Peak MB"),
        _silent_connections(rig),
    )
