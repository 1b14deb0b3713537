import os

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.fake_provider import FakeProvider  # noqa: E402
from tests.support.harness import NO_METADATA, Brake  # noqa: E402
from tests.support.internet import Internet  # noqa: E402
from tests.support.postgres import Postgres  # noqa: E402
from tests.support.receiver import Receiver  # noqa: E402

os.environ |= NO_METADATA  # For the SDKs that tests call in this process.
hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def provider():
    with FakeProvider() as fake:
        yield fake


@pytest.fixture
def brake(request, tmp_path, provider):
    """A fresh installation. Parametrize it indirectly with "relayplane" for the other command."""
    installation = Brake(tmp_path, provider, getattr(request, "param", "brake"))
    yield installation
    installation.close()


@pytest.fixture
def internet(tmp_path, provider, brake):
    """The stand-in for the internet, with `brake` on it."""
    with Internet(tmp_path, provider) as stand_in:
        stand_in.serve(brake)
        yield stand_in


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
