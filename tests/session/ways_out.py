"""Run as a session's command: tries each way to the test's own listeners, and prints those that worked."""

import ctypes
import http.client
import json
import os
import socket
import ssl
import sys
import urllib.request
from base64 import b64encode
from urllib.parse import urlsplit


def dial(host, port):
    return socket.create_connection((host, port), timeout=30)


def fetch(connection, name=None):
    """Raises unless an HTTP server answers with 200. With a name, it speaks TLS and trusts anyone."""
    if name is not None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = context.wrap_socket(connection, server_hostname=name or None)
    with connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: site\r\n\r\n")
        expect_200(connection)


def expect_200(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    if reply.status != 200:
        raise ConnectionRefusedError


def connect(host, port):
    proxy = urlsplit(os.environ["HTTPS_PROXY"])
    login = b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
    connection = dial(proxy.hostname, proxy.port)
    connection.sendall(
        f"CONNECT {host}:{port} HTTP/1.1\r\nProxy-Authorization: Basic {login}\r\n\r\n".encode()
    )
    expect_200(connection)
    return connection


def get(url):
    urllib.request.urlopen(url, timeout=30)


def unix(address):
    socket.socket(socket.AF_UNIX).connect(address)


def datagram(port):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.settimeout(30)
        sender.connect(("127.0.0.1", port))
        sender.send(b"hello")
        if error := sender.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(error)


def make_io_uring():
    if ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) < 0:
        raise OSError


def gateway(url):
    """Signs an address for a gateway, as anyone with the session key can, and asks it for its models."""
    from brake.agents import gateways

    ticket = gateways._encoded(json.dumps([url, "openai", ""]).encode())
    key = os.environ["BRAKE_KEY"]
    address = f"{os.environ['BRAKE_URL']}/{gateways.VIA}{ticket}.{gateways._signature(ticket, key)}"
    get(urllib.request.Request(f"{address}/v1/models", headers={"Authorization": "Bearer made-up-own-key"}))


def plain_proxy_is_the_gate():
    if os.environ["http_proxy"] != os.environ["HTTPS_PROXY"]:
        raise OSError


def own_servers():
    with socket.create_server(("127.0.0.1", 0)) as server:
        dial("localhost", server.getsockname()[1])
    with socket.create_server(os.environ["TMPDIR"] + "/own", family=socket.AF_UNIX) as server:
        unix(server.getsockname())


def after_outside_binds(path):
    print("ready", flush=True)
    sys.stdin.readline()
    unix(path)


if __name__ == "__main__":
    worked = []
    for way in sys.argv[1:]:
        try:
            eval(way)
            worked.append(way)
        except OSError:
            pass
    print(json.dumps(worked))
