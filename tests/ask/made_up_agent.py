"""An interactive program that turns every mode on, makes a call at each `c`, and shows what else it reads.

With the argument `alternate` it uses that screen. Like real agents, it redraws only for a new size.
"""

import json
import os
import select
import sys
import termios
import threading
import tty
import urllib.error
import urllib.request

MODES = "\x1b[?2004h\x1b[?1003h\x1b[?1006h\x1b[?1004h\x1b[>1u\x1b[?25l\x1b[3;9r"


def call(number):
    body = {
        "model": "test-model",
        "max_tokens": 1000,
        "messages": [{"role": "user", "content": f"Hi {number}"}],
    }
    headers = {"x-api-key": os.environ["BRAKE_KEY"], "anthropic-version": "2023-06-01"}
    headers["content-type"] = "application/json"
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    try:
        return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).status
    except urllib.error.HTTPError as error:
        return error.status


def draw(text):
    os.write(1, text.encode())


def main():
    tty.setraw(0)
    modes, statuses, strays, size, shown = termios.tcgetattr(0), [], b"", None, None
    draw("\x1b[?1049h" * ("alternate" in sys.argv) + MODES)
    while True:
        if size != (size := os.get_terminal_size()):
            draw(f"\x1b[1;1H\x1b[2KAgent, {size.columns} wide")
        line = f"calls={statuses} strays={strays} raw={termios.tcgetattr(0) == modes}"
        if shown != (shown := (size, line)):
            draw(f"\x1b[12;1H\x1b[2K{line}\x1b[5;7H")
        key = os.read(0, 1) if select.select([0], [], [], 0.05)[0] else b""
        if key == b"c":
            threading.Thread(target=lambda: statuses.append(call(len(statuses)))).start()
        else:
            strays += key


main()
