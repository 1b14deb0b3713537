"""Runs the fake provider as a process: python -m tests.support.fake_provider [--script MODULE:FUNCTION]

The first line on stdout is {"url": ...}. GET /bill gives the bill so far. Requests are not kept.
"""

import argparse
import json
import pkgutil
import signal

from .server import FakeProvider

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--script", type=pkgutil.resolve_name, help="a function from a Call to a Reply")
options = parser.parse_args()

stop_signals = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
with FakeProvider(options.script, port=options.port, record=False) as provider:
    print(json.dumps({"url": provider.url}), flush=True)
    signal.sigwait(stop_signals)
