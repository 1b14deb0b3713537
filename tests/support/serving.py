"""Runs one of the standard library's servers in a thread, which sleeps while no client comes."""

import socket
import threading
from contextlib import suppress


def start(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()


def stop(server):
    with suppress(OSError):
        server.socket.shutdown(socket.SHUT_RDWR)  # Wakes the thread, which else looks up twice a second.
    server.shutdown()
    server.server_close()
