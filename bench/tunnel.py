"""A download through the tunnel beside tinyproxy, and how much it delays a stream on the same proxy."""

import re
import socket
import statistics
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from bench import bodies
from bench.gates import HOST, Gates
from bench.rig import table
from bench.upstream import EVENTS

TARGET_SPEED, TARGET_ADDED_MS = 0.5, 10
ROUNDS = 3
_WRITTEN_AT = re.compile(rb"@(\d{16})")


def _delays_ms(gate, seconds):
    """From the provider's writing of each event to the client's reading of it."""
    delays, deadline = [], time.monotonic() + seconds
    with gate.trust().wrap_socket(gate.connect(), server_hostname=HOST) as connection:
        while time.monotonic() < deadline:
            body = bodies.small(stream=True).replace(bodies.SERIAL, uuid.uuid4().hex)
            connection.sendall(gate.request(body.encode()))
            piece, before = b"", len(delays)
            while not piece.endswith(b"0\r\n\r\n"):
                piece, now_us = connection.recv(65_536), time.monotonic_ns() // 1000
                assert piece and not piece.startswith((b"HTTP/1.1 4", b"HTTP/1.1 5")), piece
                delays += [(now_us - int(written)) / 1000 for written in _WRITTEN_AT.findall(piece)]
            assert len(delays) - before > EVENTS * 0.9
    return delays


def _download(gate, target, done):
    """Megabytes a second, and the proxy's milliseconds of CPU for each gigabyte."""
    size, piece = 0, bytearray(1024 * 1024)
    with gate.connect(target) as connection:
        cpu, started = gate.relay.cpu_seconds(), time.monotonic()
        while not done.is_set():
            size += (received := connection.recv_into(piece, 0, socket.MSG_TRUNC))
            assert received
        return size / 1e6 / (time.monotonic() - started), (gate.relay.cpu_seconds() - cpu) * 1e12 / size


def _while_downloading(gate, target, work):
    done = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        download = thread.submit(_download, gate, target, done)
        try:
            result = work()
        finally:
            done.set()
        return download.result(), result


def _round(gate, target, seconds):
    (speed, cpu), _ = _while_downloading(gate, target, lambda: time.sleep(seconds))
    _, beside = _while_downloading(gate, target, lambda: _delays_ms(gate, seconds))
    alone, beside = (statistics.quantiles(each, n=100)[98] for each in (_delays_ms(gate, seconds), beside))
    return speed, cpu, alone, beside


def tunnel(rig):
    """Brake meters the stream, and tinyproxy only carries it."""
    gates = Gates(rig)
    running = {"Brake": gates.brake(), "tinyproxy": gates.tinyproxy()}
    turns = [
        {name: _round(gate, gates.download, rig.seconds) for name, gate in running.items()}
        for _ in range(ROUNDS)
    ]
    found = {
        name: [*map(statistics.median, zip(*(turn[name] for turn in turns), strict=True))] for name in running
    }
    rows = []
    for name, (speed, cpu, alone, beside) in found.items():
        share = speed / found["tinyproxy"][0]
        rows.append(
            (name, f"{speed:,.0f}", f"{share:.2f}", f"{cpu:.0f}", f"{alone:.1f}", f"{beside - alone:.1f}")
        )
    speeds = ("MB a second", f"Of tinyproxy's (target: {TARGET_SPEED})", "CPU a GB, ms")
    delays = ("A stream's p99 alone, ms", f"Added by the download, ms (target: under {TARGET_ADDED_MS})")
    table("A download through the tunnel", ("Proxy", *speeds, *delays), rows)
