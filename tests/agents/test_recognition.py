"""Telling the agent, and its session, from a request's headers."""

import pytest

from brake.agents.recognition import client_of, session_of, thread_of


@pytest.mark.parametrize(
    ("headers", "client"),
    [
        ({"user-agent": "claude-cli/2.1.358 (external, cli)"}, "claude"),
        ({"user-agent": "GeminiCLI-tui/0.72.0"}, "gemini"),
        ({"user-agent": "vscode/1.0", "originator": "vscode"}, "codex"),
        ({"user-agent": "opencode/1.19.5", "originator": "opencode"}, "opencode"),
        ({"user-agent": "My Script/1"}, "my"),
        ({}, "unknown"),
    ],
)
def test_the_user_agent_outranks_an_agents_own_header(headers, client):
    assert client_of(headers) == client


def test_a_vendors_session_header_outranks_the_plain_one():
    headers = {"x-brake-session": "c", "session-id": "b"}
    assert session_of(headers) == "b"
    assert session_of(headers | {"x-opencode-session-id": "a/1"}) == "a_1"


def test_a_subagent_has_a_thread_of_its_own():
    main = {"x-claude-code-session-id": "a"}
    assert thread_of(main) != thread_of(main | {"x-claude-code-agent-id": "b"})
