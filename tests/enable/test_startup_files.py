"""Brake's block comes and goes, and the user's own bytes stay."""

import os
import random

import pytest

from brake.core.errors import BrakeError
from brake.session.always_on import detours, startup_files

BODY = "true\n"


@pytest.fixture
def rc(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / ".bashrc"


def test_any_file_is_restored_byte_for_byte(rc):
    pieces = [b"\n", b"\r\n", b"\r", b"a=1", b"\xef\xbb\xbf", b"# caf\xe9", b" ", b"\\", b"# brake enable"]
    draw = random.Random(12)
    for _ in range(100):
        own = b"".join(draw.choices(pieces, k=draw.randrange(6)))
        rc.write_bytes(own)
        assert (startup_files.add(rc, BODY), startup_files.add(rc, BODY)) == (True, False)
        assert rc.read_bytes() == own + b"\n" + startup_files.block(BODY)
        assert (startup_files.remove(rc), startup_files.remove(rc)) == (True, False)
        assert rc.read_bytes() == own


@pytest.mark.parametrize("own", [b"a=1\n", b"a=1"])
def test_later_lines_are_kept_and_the_block_moves_below_them(rc, own):
    rc.write_bytes(own)
    startup_files.add(rc, BODY)
    rc.write_bytes(rc.read_bytes() + b"b=2\n")
    assert startup_files.add(rc, BODY)
    assert rc.read_bytes() == b"a=1\nb=2\n\n" + startup_files.block(BODY)


def test_a_block_is_found_after_an_editor_changed_the_line_endings(rc):
    rc.write_bytes(b"a=1\n")
    startup_files.add(rc, BODY)
    rc.write_bytes(rc.read_bytes().replace(b"\n", b"\r\n"))
    assert startup_files.remove(rc)
    assert rc.read_bytes() == b"a=1\r\n"


def test_a_file_that_brake_made_goes_unless_the_user_wrote_in_it(rc):
    startup_files.add(rc, BODY)
    startup_files.add(rc, "false\n")
    startup_files.remove(rc)
    assert not rc.exists()
    startup_files.add(rc, BODY)
    rc.write_bytes(rc.read_bytes() + b"b=2\n")
    startup_files.remove(rc)
    assert rc.read_bytes() == b"b=2\n"


def test_a_read_only_file_is_refused_until_it_has_the_block(rc, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # No mode stops root.
    rc.write_bytes(b"a=1\n")
    with pytest.raises(PermissionError):
        startup_files.add(rc, BODY)
    rc.write_bytes(b"a=1\n" + startup_files.block(BODY) + b"b=2\n")
    assert not startup_files.add(rc, BODY)


def test_a_link_and_its_targets_mode_are_kept(rc):
    target = rc.with_name("dotfiles")
    target.write_text("a=1\n")
    target.chmod(0o640)
    rc.symlink_to(target)
    startup_files.add(rc, BODY)
    assert (rc.is_symlink(), target.stat().st_mode & 0o777, BODY in target.read_text()) == (True, 0o640, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# >>> brake enable >>>\nmine=1\n", "only a part"),
        (b"mine=1\n# <<< brake enable <<<\n", "only a part"),
        (b"# >>> brake enable >>>\nmine=1\n" + startup_files.block(BODY), "only a part"),
        ("a=1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(rc, content, cause):
    rc.write_bytes(content)
    with pytest.raises(BrakeError, match=cause):
        startup_files.add(rc, BODY)
    assert (rc.read_bytes(), os.listdir(rc.parent)) == (content, [".bashrc"])


@pytest.mark.parametrize(
    ("line", "passes_by"),
    [
        ('alias claude="/home/u/.claude/local/claude"', True),
        ("alias claude=~/.claude/local/claude", True),
        ("  alias claude 'A=1 npx @anthropic-ai/claude-code'", True),
        ("alias claude='claude --add-dir /srv'", False),
        ("alias claude='CLAUDE_CONFIG_DIR=~/work claude'", False),
        ("# alias claude=/bin/claude", False),
        ("alias claude2=/bin/claude", False),
        ('[ -d ~/.claude ] && alias -g claude="env A=1 ${HOME}/.claude/local/claude -c"', True),
        ("abbr -a claude pnpm dlx @anthropic-ai/claude-code@latest", True),
        ("alias claude='~/.local/bin/brake session --budget 2 -- /opt/claude'", False),
        ("alias claude=~/.local/share/brake/enabled/bin/claude", False),
        ("alias claude='claude --add-dir ~/src/claude' # was /opt/claude; /bin/claude", False),
        ('claude() { /opt/claude "$@"; }', True),
        ('function claude {\r\n  if true; then\r\n    "$HOME/bin/claude" "$@"\r\n  fi\r\n}\r', True),
        ("function claude --wraps=x\n    if true\n    end\n    ~/bin/claude $argv\nend", True),
        ('claude() {\n  command claude "$@"\n}\nother() {\n  /opt/claude\n}', False),
        ("function claude-old { /opt/claude; }", False),
    ],
)
def test_an_alias_or_a_function_that_passes_the_wrapper_by_is_named(rc, line, passes_by):
    rc.write_text(f"a=1\n{line}\n")
    assert (f"line 2 of {rc}" in detours.find("claude", [rc], {})) == passes_by
