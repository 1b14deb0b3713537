"""Behind a company's HTTP proxy the real agents still reach Brake, and send that proxy no prompt or key.

test_interception.py runs each of them behind one with no NO_PROXY at all, and test_capped_runs.py with `*`.
"""

import shlex

import pytest

from tests.support.agents import CLAUDE, CODEX, save
from tests.support.company_proxy import CompanyProxy
from tests.support.sessions import proxy_variables, summary


@pytest.fixture
def company():
    with CompanyProxy({}) as proxy:
        yield proxy


def assert_finished_through_brake(result, provider, company):
    assert [seen.path for seen in company.requests if "127.0.0.1" in seen.path] == []
    assert "All finished" in result.stdout, result.stderr
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros > 0


def test_claude_reaches_brake_when_its_settings_name_the_proxy(brake, provider, company):
    provider.script = CLAUDE.runs('echo "$no_proxy" > result.txt')
    save(
        brake.home / ".claude/settings.json",
        {"env": proxy_variables(company.url) | {"NO_PROXY": "wiki.example"}},
    )
    result = brake.run("session", "--", "sh", "-c", shlex.join(CLAUDE.command()), env=CLAUDE.key)
    assert_finished_through_brake(result, provider, company)
    assert (brake.cwd / "result.txt").read_text().startswith("wiki.example,")


@pytest.mark.parametrize("entry", ["127.0.0.1", "127.0.0.0/8", "${NO_PROXY}"])
def test_codex_is_refused_until_its_env_file_exempts_brake(brake, provider, company, entry):
    provider.script = CODEX.runs("true", times=0)
    lines = f'# Office\r\nHTTP_PROXY={company.url}\r\nexport NO_PROXY="localhost,*,MORE"\r\n'
    path = save(brake.home / ".codex/.env", lines)
    refused = brake.run("session", "--", *CODEX.command(), env=CODEX.key)
    assert refused.returncode == 1
    assert f"Add 127.0.0.1 to NO_PROXY in {path}." in refused.stderr
    save(path, lines.replace("MORE", entry))
    result = brake.run("session", "--", *CODEX.command(), env=CODEX.key)
    assert_finished_through_brake(result, provider, company)
