"""Reads the source: SQL stays in the ledger, with named columns, and a scope's text in one module."""

import ast
import re
from pathlib import Path

import pytest

import brake
from brake.core.scopes import KINDS

SOURCE = Path(brake.__file__).parent
SQL = re.compile(
    r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \S+ SET|(CREATE|ALTER|DROP) TABLE)\b"
    r"|\b((ORDER|GROUP) BY|WHERE|PRAGMA)\b|\w (=|<>|[<>]=?) \?"
)
UNNAMED_COLUMNS = re.compile(r"(SELECT|RETURNING|,) (\w+\.)?\*(,| FROM|$)|INSERT INTO \S+ (VALUES|SELECT)")
SCOPE_TEXT = re.compile(rf"(?<![\w/ ])({'|'.join(KINDS)}):(\{{\}}|[%*]|$)|\b({'|'.join(KINDS)}):\{{\}}")
RELEASED = {"INSERT INTO meta VALUES"}  # In migration 1, which is never edited.
FROZEN = ("ledger/migrations.py", "ledger/format_1.py")  # They describe stored formats.


def texts(source):
    """Each string in the code, with `{}` for what is formatted into it. Docstrings are left out."""
    nodes = list(ast.walk(ast.parse(source)))
    skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in skipped:
            yield node.value


@pytest.fixture(scope="module")
def strings():
    files = {str(path.relative_to(SOURCE)): path.read_text() for path in SOURCE.rglob("*.py")}
    return [(name, text) for name, source in files.items() for text in texts(source)]


def found(pattern, strings):
    return {(name, match[0]) for name, text in strings for match in pattern.finditer(text)}


def test_only_the_ledger_has_sql(strings):
    assert {each for each in found(SQL, strings) if not each[0].startswith("ledger/")} == set()


def test_sql_names_its_columns(strings):
    in_ledger = [each for each in strings if each[0].startswith("ledger/")]
    assert found(UNNAMED_COLUMNS, in_ledger) == {("ledger/migrations.py", text) for text in RELEASED}


def test_only_one_module_builds_a_scopes_text(strings):
    assert found(SCOPE_TEXT, [each for each in strings if each[0] not in FROZEN]) == set()


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        (SQL, 'keys.select(tx, "id = ?")'),
        (SQL, 'tx.run(f"UPDATE {table} SET a = 1")'),
        (UNNAMED_COLUMNS, 'tx.rows("SELECT * FROM calls")'),
        (UNNAMED_COLUMNS, 'tx.run(f"INSERT INTO {table} " "VALUES (1)")'),
        (SCOPE_TEXT, 'say(f"brake kill sess:{session}")'),
        (SCOPE_TEXT, 'scope.startswith("key:")'),
    ],
)
def test_the_checks_see_what_they_are_for(pattern, code):
    assert any(pattern.search(text) for text in texts(code))
