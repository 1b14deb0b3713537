"""Real keys go to the provider and nowhere else. Prompts and replies are never kept."""

import stat

from tests.support.accounts import Account
from tests.support.client import MAIN_SHAPES, OK, bearer, call, get
from tests.support.fake_provider import Reply
from tests.support.harness import PROVIDER_KEYS


def test_a_real_key_that_a_providers_error_quotes_is_not_passed_on(account, provider):
    def quote_the_key(seen):
        return Reply(f"Incorrect API key: {seen.key}.", status=401, headers={"x-debug-key": seen.key})

    provider.script = provider.free_script = quote_the_key
    replies = [account.call(shape, stream=stream) for shape in MAIN_SHAPES for stream in (False, True)]
    replies.append(get(account.server.url, "/openai/v1/models", bearer(account.token)))
    for response in replies:
        assert (response.status, "Incorrect API key" in response.text) == (401, True)
        assert "made-up-real" not in f"{response.headers}{response.text}"


def test_a_real_key_that_a_successful_reply_quotes_is_not_passed_on(account, provider):
    provider.script = lambda seen: Reply(extra={"warning": f"The key {seen.key} expires soon."})
    for shape in MAIN_SHAPES:
        for stream in (False, True):
            text = account.call(shape, stream=stream).text
            assert "expires soon" in text
            assert "made-up-real" not in text


def test_no_key_prompt_or_reply_is_in_any_log_or_file(brake, provider):
    server = brake.start()
    account = Account.create(brake, server, "1")
    for reply in (Reply("private-reply"), Reply("private-reply", break_after=1)):
        provider.script = reply
        for shape in MAIN_SHAPES:
            account.call(shape, prompt="private-prompt", stream=True)
            call(server.url, shape, prompt="private-prompt", key="private-own-key")
    provider.script = lambda seen: Reply(f"Bad key {seen.key} for {seen.raw}", status=400)
    account.call(prompt="private-prompt")
    in_query = account.request("gemini").but(headers={})
    in_query.but(path=f"{in_query.path}?key=private-own-key").send()
    account.request().but(body=b'{"model": private-prompt').send()
    account.call(prompt="private-prompt" * 200_000)
    reports = "".join(brake.ok(command, "--json") for command in ("calls", "kills", "status"))
    server.stop()
    files = [path for path in brake.root.rglob("*") if path.is_file()]
    assert brake.ledger_path in files
    kept = b"".join(path.read_bytes() for path in files) + reports.encode()
    for secret in ("private-", account.token, *PROVIDER_KEYS.values()):
        assert secret.encode() not in kept


def test_the_ledger_and_the_admin_token_are_for_their_owner_only(brake):
    brake.ok("init")
    assert call(brake.start().url).outcome == OK
    for path in (*brake.ledger_path.parent.glob("ledger.db*"), brake.home / ".config/brake/config.json"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path
    assert stat.S_IMODE(brake.ledger_path.parent.stat().st_mode) == 0o700


def test_a_keyless_caller_is_never_lent_a_key(server, provider):
    for shape in MAIN_SHAPES:
        assert call(server.url, shape, key="").status == 401
    assert "made-up-real" not in str([(seen.headers, seen.query) for seen in provider.requests])


def test_a_virtual_key_works_in_every_slot_and_is_never_forwarded(account, provider):
    request = account.request("gemini").but(headers={})
    for variant in (
        request.with_headers({"X-Brake-Key": account.token}),
        request.with_headers({"x-goog-api-key": account.token}),
        request.with_headers({"x-goog-api-key": f"AIza{account.token}"}),
        request.but(path=f"{request.path}?key={account.token}"),
        account.request().with_headers(bearer(account.token)),
    ):
        assert variant.send().outcome == OK
    assert {seen.key for seen in provider.calls} <= set(PROVIDER_KEYS.values())
    assert account.token not in str([(seen.headers, seen.query) for seen in provider.calls])


def test_an_unknown_or_revoked_key_is_refused_at_once(account, provider):
    assert call(account.server.url, key="sb_live_" + "x" * 22).outcome == (401, "invalid_key")
    assert account.call().outcome == OK
    account.brake.ok("keys", "revoke", account.id)
    refusal = account.call()
    assert (refusal.outcome, refusal.headers["x-should-retry"]) == ((401, "invalid_key"), "false")
    assert len(provider.requests) == 1


def test_a_lent_key_never_goes_to_chatgpts_origin(account, provider):
    assert account.request("responses").with_headers({"chatgpt-account-id": "1"}).send().status == 200
    assert [each.provider for each in provider.requests] == ["openai"]


def test_an_admin_token_given_as_an_api_key_is_not_forwarded(account, provider):
    token = account.brake.json("init")["adminToken"]
    assert {call(account.server.url, shape, key=token).status for shape in MAIN_SHAPES} == {401}
    assert provider.requests == []


def test_a_gateways_token_outranks_an_api_key_and_goes_as_a_bearer(brake, provider):
    token = "sk-made-up-token-of-a-gateway"
    Account.create(brake, brake.start(env={"ANTHROPIC_AUTH_TOKEN": token})).call()
    headers = provider.requests[0].headers
    assert (headers["Authorization"], headers.get("x-api-key")) == (f"Bearer {token}", None)
