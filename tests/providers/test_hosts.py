"""The compatible hosts: where each client's spelling of a path goes, and what each host may be sent."""

import msgspec
import pytest

from brake.core.errors import BrakeError
from brake.pricing import PriceBook
from brake.providers import in_force
from brake.providers.apis.definition import CustomApi
from brake.providers.builtin.hosts import GROQ, HOSTS
from brake.providers.builtin.ollama import OLLAMA
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import RATES, ROUTES, USER, nanos, reply, send, sent, settle

PRICES = PriceBook({f"{id}/*": RATES for id in (*(each.id for each in HOSTS), "office")})
BODIES = {shape: body for shape, (_, _, body) in ROUTES.items()}
CHAT = "/v1/chat/completions"


def on(prefix, path=CHAT, fields=None, setup=None, **options):
    shape = next((each for each in ("messages", "responses") if path.endswith(each)), "chat")
    body = {name: value for name, value in (BODIES[shape] | (fields or {})).items() if value is not None}
    body = b"" if options.get("method") == "GET" else body
    return send(prefix, path, body, via=by_prefix({prefix: setup} if setup else {}), prices=PRICES, **options)


def address(prefix, path, setup=None, **options):
    served = by_prefix({prefix: setup} if setup else {})
    return served[prefix].base_url + on(prefix, path, setup=setup, **options).outbound(1000).path


@pytest.mark.parametrize(
    ("prefix", "origin", "root"),
    [
        ("groq", "https://api.groq.com", "/openai/v1"),
        ("mistral", "https://api.mistral.ai", "/v1"),
        ("x-ai", "https://api.x.ai", "/v1"),
        ("together", "https://api.together.ai", "/v1"),
        ("fireworks", "https://api.fireworks.ai", "/inference/v1"),
        ("cerebras", "https://api.cerebras.ai", "/v1"),
        ("moonshotai", "https://api.moonshot.ai", "/v1"),
        ("zai", "https://api.z.ai", "/api/paas/v4"),
        ("minimax", "https://api.minimax.io", "/v1"),
        ("perplexity", "https://api.perplexity.ai", ""),
        ("vercel", "https://ai-gateway.vercel.sh", "/v1"),
        ("huggingface", "https://router.huggingface.co", "/v1"),
        ("ollama", "http://127.0.0.1:11434", "/v1"),
    ],
)
def test_chat_reaches_a_hosts_own_path_whatever_the_client_or_the_base_url_adds(prefix, origin, root):
    for version in (root, "/v1", ""):
        for setup in (None, Setup(origin), Setup(origin + root)):
            assert address(prefix, f"{version}/chat/completions", setup) == f"{origin}{root}/chat/completions"


@pytest.mark.parametrize(
    ("prefix", "origin", "root"),
    [
        ("deepseek", "https://api.deepseek.com", "/anthropic"),
        ("moonshotai", "https://api.moonshot.ai", "/anthropic"),
        ("minimax", "https://api.minimax.io", "/anthropic"),
        ("zai", "https://api.z.ai", "/api/anthropic"),
        ("openrouter", "https://openrouter.ai", "/api"),
        ("fireworks", "https://api.fireworks.ai", "/inference"),
        ("vercel", "https://ai-gateway.vercel.sh", ""),
    ],
)
def test_messages_are_metered_on_a_host_whose_counter_is_not_trusted(prefix, origin, root):
    for path in ("/v1/messages", f"{root}/v1/messages"):
        for setup in (None, Setup(origin + root)):
            assert address(prefix, path, setup) == f"{origin}{root}/v1/messages"
        quoted = on(prefix, path)
        assert not quoted.demand.countable
        assert settle(quoted, reply("messages")).cost == nanos("0.01503")
        assert on(prefix, f"{path}/count_tokens").free
    assert address(prefix, CHAT, Setup(origin + root)) == address(prefix, CHAT)


@pytest.mark.parametrize(
    ("prefix", "path"),
    [
        ("deepseek", "/beta/chat/completions"),
        ("deepseek", "/v1/responses"),
        ("openrouter", "/api/v1/responses"),
        ("zai", "/api/coding/paas/v4/chat/completions"),
        ("mistral", "/v1/fim/completions"),
        ("minimax", "/v1/text/chatcompletion_v2"),
        ("perplexity", "/v1/responses"),
        ("huggingface", "/together/v1/chat/completions"),
        ("huggingface", "/novita/v3/openai/chat/completions"),
    ],
)
def test_a_hosts_further_routes_are_forwarded_and_charged(prefix, path):
    quoted = on(prefix, path)
    assert quoted.outbound(1000).path == path
    assert settle(quoted, reply("responses" if "responses" in path else "chat")).cost == nanos("0.01503")


def test_openrouters_embeddings_are_charged_at_the_makers_price():
    body = {"model": "openai/text-embedding-3-small", "input": "hi"}
    quoted = send("openrouter", "/api/v1/embeddings", body)
    assert settle(quoted, {"usage": {"prompt_tokens": 1000}}).cost == nanos("0.00002")


def test_a_model_list_with_no_version_gets_the_hosts():
    assert address("groq", "/models", method="GET") == "https://api.groq.com/openai/v1/models"


def test_a_coding_plans_base_url_is_kept():
    plan = "https://api.z.ai/api/coding/paas/v4"
    assert address("zai", "/api/paas/v4/chat/completions", Setup(plan)) == f"{plan}/chat/completions"


@pytest.mark.parametrize(
    ("prefix", "path"),
    [
        ("openrouter", "/api/v1/key"),
        ("deepseek", "/user/balance"),
        ("cerebras", "/v1/tcp_warming"),
        ("groq", "/openai/v1/models"),
        ("fireworks", "/v1/accounts/mine/models"),
        ("ollama", "/api/tags"),
        ("ollama", "/"),
    ],
)
def test_reads_are_free_and_keep_their_path(prefix, path):
    quoted = on(prefix, path, method="GET")
    assert (quoted.free, quoted.outbound(0).path) == (True, path)


@pytest.mark.parametrize(
    ("prefix", "added"),
    [
        ("mistral", {"max_tokens"}),
        ("together", {"max_tokens"}),
        ("perplexity", {"max_tokens"}),
        ("cerebras", {"max_completion_tokens", "stream_options"}),
        ("groq", {"max_completion_tokens", "stream_options"}),
        ("fireworks", {"max_tokens", "stream_options"}),
    ],
)
def test_a_host_is_sent_only_the_fields_that_it_takes(prefix, added):
    quoted = on(prefix, fields={"max_tokens": None, "stream": True})
    assert sent(quoted, 100).keys() == {"model", "messages", "stream", *added}


@pytest.mark.parametrize(
    ("prefix", "path", "model", "is_open"),
    [
        ("x-ai", CHAT, "grok-3-mini", True),
        ("x-ai", "/v1/responses", "grok-3-mini", True),
        ("x-ai", "/v1/messages", "a-later-model", True),
        ("x-ai", CHAT, "grok-4-fast-non-reasoning", False),
        ("openrouter", CHAT, "x-ai/grok-4", True),
        ("openrouter", "/v1/responses", "x-ai/grok-4", True),
        ("vercel", "/v1/messages", "xai/grok-4", True),
        ("openrouter", CHAT, "perplexity/sonar-pro", True),
        ("openrouter", CHAT, "openai/gpt-5", False),
        ("perplexity", CHAT, "sonar", True),
        ("groq", CHAT, "groq/compound", True),
        ("groq", CHAT, "llama-3.3-70b-versatile", False),
    ],
)
def test_a_model_that_bills_past_its_limit_is_open_ended(prefix, path, model, is_open):
    assert on(prefix, path, {"model": model}).demand.open_ended == is_open


@pytest.mark.parametrize("path", [CHAT, "/v1/responses", "/v1/messages"])
def test_a_routers_fields_widen_the_hold_in_every_format(path):
    assert not on("openrouter", path).demand.open_ended
    assert on("openrouter", path, {"plugins": [{"id": "web"}]}).demand.open_ended
    assert on("openrouter", path, {"models": ["x-ai/grok-4"]}).demand.open_ended


def test_vercels_fallbacks_are_held_too():
    options = {"providerOptions": {"gateway": {"models": ["xai/grok-4"]}}}
    assert on("vercel", fields=options).facts.fallbacks == ("xai/grok-4",)


def test_input_that_a_host_fetches_is_unseen():
    document = {"role": "user", "content": [{"type": "document_url", "document_url": "https://a.example/b"}]}
    assert not on("mistral").facts.uses.unseen
    assert on("mistral", fields={"messages": [document]}).facts.uses.unseen
    assert on("vercel", fields={"extra_body": {"google": {"cached_content": "c"}}}).facts.uses.unseen
    assert on("vercel", fields={"extra_body": {"google": {"tools": [{}]}}}).demand.open_ended


def test_a_users_server_speaks_any_of_three_formats_and_is_never_asked_to_count():
    for shape, format in (
        ("chat", "openai"),
        ("responses", "openai"),
        ("messages", "anthropic"),
        ("gemini",) * 2,
    ):
        _, path, body = ROUTES[shape]
        for free, cost in ((False, nanos("0.01503")), (True, 0)):
            served = by_prefix({"office": Setup("https://llm.example", format, free)})
            quoted = send("office", path, body, via=served, prices=PriceBook({}) if free else PRICES)
            assert (quoted.outbound(1000).path, quoted.demand.countable) == (path, False)
            assert settle(quoted, reply(shape)).cost == cost
            assert served["office"].error_shape(path) == format


def test_a_gateway_under_a_providers_name_is_never_asked_to_count():
    body = {"model": "claude-opus-5-5", "max_tokens": 10, "messages": [USER]}
    assert send("anthropic", "/v1/messages", body, via=by_prefix({})).demand.countable
    gateway = by_prefix({"anthropic": Setup("https://llm.example", "anthropic")})
    assert not send("anthropic", "/v1/messages", body, via=gateway).demand.countable


def test_a_users_server_keeps_an_id_that_a_host_has_too():
    setup = Setup("https://llm.example", "openai")
    assert address("groq", CHAT, setup) == f"https://llm.example{CHAT}"
    assert by_prefix({"groq": setup})["groq"].descriptor.key_variables == ()


def test_a_custom_api_keeps_its_id_and_shares_its_key_with_no_host():
    route = {"method": "POST", "path": "/search", "pricing": {"model": "perRequest", "usd": 0.01}}
    written = {
        "id": "perplexity",
        "origin": "https://search.example",
        "auth": {"type": "none"},
        "routes": [route],
    }
    served = by_prefix({}, [msgspec.convert(written, CustomApi)])
    assert [prefix for prefix, each in served.items() if each.id == "perplexity"] == ["custom/perplexity"]


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("0.0.0.0:8000", "http://127.0.0.1:8000"),
        (":8000", "http://127.0.0.1:8000"),
        ("::", "http://127.0.0.1:11434"),
        ("[::1]:8000", "http://[::1]:8000"),
        (" gpu-box/ollama ", "http://gpu-box:11434/ollama"),
        ("http://0.0.0.0:11434", "http://127.0.0.1:11434"),
        ("https://ollama.com", "https://ollama.com"),
    ],
)
def test_ollamas_variable_may_be_only_an_address(value, url):
    assert in_force.from_variable(OLLAMA, value) == url
    assert in_force.from_variable(GROQ, value) == value.strip()


@pytest.mark.parametrize(
    ("model", "base_url"), [("mine:cloud", ""), ("mine:120b-cloud", ""), ("mine", "https://ollama.com")]
)
def test_ollamas_cloud_is_not_free(model, base_url):
    with pytest.raises(BrakeError, match=f"{model} has no price") as refusal:
        on("ollama", fields={"model": model}, setup=Setup(base_url))
    (key,) = (word.strip("'") for word in refusal.value.advice.split() if model in word)
    served, body = by_prefix({"ollama": Setup(base_url)}), {"model": model, "messages": [USER]}
    quoted = send("ollama", "/api/chat", body, via=served, prices=PriceBook({key: RATES}))
    assert sent(quoted, 50)["options"] == {"num_predict": 50}
    assert settle(quoted, {"done": True, "prompt_eval_count": 10, "eval_count": 1000}).cost == nanos(
        "0.01503"
    )
