"""The table of endings, and its copy in the manual."""

from itertools import product
from pathlib import Path
from typing import get_args

from brake.proxy.endings import RULES, Cause, Phase, Usage, rule_for

CASES = list(product(get_args(Phase), get_args(Cause), get_args(Usage)))


def test_every_rule_decides_some_case():
    assert {rule_for(*case) for case in CASES} == set(RULES)


def test_a_call_is_free_only_if_it_never_left_or_the_provider_does_not_bill_it():
    for phase, cause, usage in CASES:
        if rule_for(phase, cause, usage).charged == "nothing":
            assert phase in ("unsent", "error") or usage == "unbilled"
        else:
            assert phase != "unsent"


def test_the_manual_shows_the_table():
    rows = "".join(f"| {' | '.join(cell or 'any' for cell in rule)} |\n" for rule in RULES)
    assert f"---|\n{rows}\n" in (Path(__file__).parents[2] / "docs/architecture.md").read_text()
