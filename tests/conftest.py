import fcntl
import gc
import os
import signal
import sys
from contextlib import closing

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.fake_provider import FakeProvider  # noqa: E402
from tests.support.harness import NO_METADATA, Brake  # noqa: E402
from tests.support.internet import Internet  # noqa: E402
from tests.support.launcher import Launcher  # noqa: E402
from tests.support.postgres import Postgres  # noqa: E402
from tests.support.receiver import Receiver  # noqa: E402

gc.set_threshold(50_000)  # By default, a fifth of importing an SDK goes on collections that free nothing.
os.environ |= NO_METADATA  # For the SDKs that tests call in this process.
hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


SLOWEST_FIRST = (
    *("soak", "ask", "intercept", "agents", "session", "clock", "docs", "dashboard", "ledger", "admin"),
    *("any other", "routes", "pricing", "providers", "units"),
)


def pytest_configure():
    """`&` and `nohup` leave signals ignored or blocked, which every process of every test would inherit."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # A child gets the default in place of a handler.


def pytest_collection_modifyitems(items):
    """A slow file at the end would leave the other workers idle."""
    places = {name: place for place, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path.parent.name, places["any other"]))


@pytest.fixture(scope="session", autouse=True)
def launcher(tmp_path_factory):
    """With BRAKE_TEST_BIN, every command is started from the programs in that folder."""
    if sys.platform != "linux" or os.environ.get("BRAKE_TEST_BIN"):
        yield
        return
    with closing(Launcher(tmp_path_factory.mktemp("launcher"))) as Brake.launcher:
        yield


@pytest.fixture
def provider():
    with FakeProvider() as fake:
        yield fake


@pytest.fixture
def brake(request, tmp_path, provider):
    """A fresh installation. Parametrize it indirectly with "relayplane" for the other command."""
    installation = Brake(tmp_path, provider, getattr(request, "param", "brake"))
    if request.node.get_closest_marker("unforked"):
        installation.launcher = None
    yield installation
    installation.close()


@pytest.fixture
def internet(tmp_path, provider, brake):
    """The stand-in for the internet, with `brake` on it."""
    with Internet(tmp_path, provider) as stand_in:
        stand_in.serve(brake)
        yield stand_in


@pytest.fixture
def usual_ports(tmp_path_factory):
    """One worker at a time may listen on the default ports. List it before `brake`, so that it ends last."""
    with (tmp_path_factory.getbasetemp().parent / "usual-ports.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture(scope="session")
def postgres():
    """One server for many tests, each of which makes a database of its own."""
    with Postgres() as server:
        yield server


def fail_a_skip_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))
