"""A TCP relay on loopback, which a test can make lose what a network loses."""

import multiprocessing
import select
import socket
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from multiprocessing.managers import BaseManager


class Relay:
    """Each reply is passed on `round_trip` seconds late."""

    def __init__(self, target_port, round_trip=0):
        self._round_trip = round_trip
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._clients = set()
        self._lock = threading.Lock()
        self._markers = None
        self.lost_replies = 0
        self.silent = False
        """While true, connections are accepted and nothing passes. Those that lose bytes stay deaf."""

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def drop_connections(self):
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def lose_reply(self, *markers):
        """Breaks the next connection whose reply holds all of these, in place of passing the reply on."""
        self._markers = markers

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        self._clients.add(client)
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deaf, replies = False, deque()
            while True:
                while replies and replies[0][0] <= time.monotonic():
                    client.sendall(replies.popleft()[1])
                wait = max(0, replies[0][0] - time.monotonic()) if replies else None
                if not (ready := select.select([client, server], [], [], wait)[0]):
                    continue
                source = ready[0]
                data = source.recv(1 << 16)
                if not data or (source is server and self._loses(data)):
                    break
                deaf = deaf or self.silent
                if not deaf and source is client:
                    server.sendall(data)
                elif not deaf:
                    replies.append((time.monotonic() + self._round_trip, data))
            client.sendall(b"".join(data for _, data in replies))
        self._clients.discard(client)

    def _loses(self, reply):
        with self._lock:
            if self._markers is None or not all(marker in reply for marker in self._markers):
                return False
            self._markers = None
            self.lost_replies += 1
            return True


class _RemoteRelay(Relay):
    def __init__(self, target_port, round_trip):
        super().__init__(target_port, round_trip)
        self.__enter__()

    def get(self, name):
        return getattr(self, name)


@contextmanager
def relay_process(target_port, round_trip=0):
    """A relay that does not wait for a busy caller's interpreter lock. Read its attributes with `get`."""
    BaseManager.register("Relay", _RemoteRelay)
    with BaseManager(ctx=multiprocessing.get_context("fork")) as manager:
        yield manager.Relay(target_port, round_trip)
