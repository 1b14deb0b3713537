"""What must work from any installation. scripts/check-install runs these on the oldest and newest Python."""

import re

import pytest

from tests.support.client import STANDARD, STANDARD_MICROS, get
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.sessions import caller, summary


@pytest.fixture
def brake(brake):
    brake.launcher = None
    return brake


def test_the_demo_climbs_to_its_cap_and_stops_and_touches_no_real_ledger(brake):
    output = brake.ok("demo")
    spent = [float(amount) for amount in re.findall(r"\$(\d\.\d{4}) spent", output)]
    assert len(spent) > 10
    assert spent == sorted(spent)
    assert 1.8 < spent[-1] <= 2
    assert "The provider is fake" in output
    assert re.search(r"^brake: STOP\. Spend cap reached for sess:\w+ \(cap \$2\.00\)\.", output, re.M)
    assert not brake.ledger_path.exists()


@pytest.mark.parametrize("flags", [(), ("--isolate",)], ids=["plain", "isolated"])
def test_a_session_stops_at_its_budget(brake, provider, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    provider.script = STANDARD
    result = brake.run("session", *flags, "--budget", "0.02", "--", *caller(2), env=PROVIDER_KEYS)
    assert result.stdout.split() == ["200", "402"], result.stderr
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == STANDARD_MICROS


def test_the_dashboard_is_served_with_its_style_and_script(brake):
    server = brake.start()
    page = get(server.api_url, "/")
    assets = re.findall(r'(?:href|src)="(/[^"]+\.(?:css|js)[^"]*)"', page.text)
    assert page.status == 200
    assert len(assets) >= 2
    assert {get(server.api_url, asset).status for asset in assets} == {200}
