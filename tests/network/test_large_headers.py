"""A header passes up to the stated limit, and past it is refused in words."""

from tests.support.accounts import Account
from tests.support.client import OK, STANDARD, STANDARD_MICROS, Request
from tests.support.origin import Origin

LARGE = "v" * 65_000
LIMIT = "64 KB each and 128 in all"


def test_large_headers_pass_both_ways_and_larger_ones_are_refused(brake, provider, serve):
    def forward(exchange):
        large = exchange.headers["x-large"]
        del exchange.headers["x-large"]
        exchange.forward(provider.base_url("anthropic"), {"x-large": large})

    gateway = serve(Origin(forward))
    provider.script = STANDARD
    brake.configure(providers=brake.settings["providers"] | {"anthropic": {"baseUrl": gateway.url}})
    account = Account.create(brake, brake.start())
    for stream in (False, True):
        reply = account.request(stream=stream).with_headers({"x-large": LARGE}).send()
        assert (reply.outcome, reply.headers["x-large"]) == (OK, LARGE)

    many = {f"x-{number}": "v" for number in range(200)}
    for headers in ({"x-large": "v" * 70_000}, {"x-large": "v" * 200_000}, many):
        refused = account.request().with_headers(headers).send()
        assert refused.outcome == (431, "invalid_request")
        assert LIMIT in refused.json["error"]["message"]
    malformed = Request(account.server.url, "/", None, {"bad name": "made-up-secret"}, "GET").send()
    assert (malformed.outcome, "made-up-secret" in malformed.text) == ((400, "invalid_request"), False)
    assert (len(gateway.requests), account.spent()) == (2, 2 * STANDARD_MICROS)


def test_a_reply_past_the_limit_is_named(sender, serve):
    origin = serve(Origin(lambda exchange: exchange.reply(headers={"x-large": "v" * 70_000})))
    result = sender.send(origin.url)
    assert (result.sent, result.error, LIMIT in result.text) == (True, "upstream_unavailable", True)
