"""Which resource a call to Azure goes to, and which model's price it pays."""

import json

import pytest

from brake.core.errors import BrakeError
from brake.providers.clouds import variables
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import USER, nanos, reply, send, sent, settle

RESOURCE = "https://team.openai.azure.com"
CHAT, RESPONSES, CLAUDE = "/openai/v1/chat/completions", "/openai/v1/responses", "/anthropic/v1/messages"


def quote(path=CHAT, model="gpt-5.5", *, base_url=RESOURCE, environ=None, models=None, **fields):
    via = by_prefix({"azure": Setup(base_url, models=models or {})}, (), environ or {})
    body = {"input": "hi"} if "responses" in path else {"messages": [USER]}
    if path.endswith("/messages"):
        model, body["max_tokens"] = "claude-haiku-4-5", 1000
    return send("azure", path, {"model": model} | body | fields, via=via)


def url_of(path, **setup):
    outbound = quote(path, **setup).outbound(1000)
    return outbound.base_url + outbound.path


@pytest.mark.parametrize(
    "ending", ["", "/", "/openai", "/openai/v1/", "/openai/deployments/x", "/api/projects/p"]
)
def test_any_address_of_a_resource_serves_every_route(ending):
    assert url_of(CHAT, base_url=RESOURCE + ending) == RESOURCE + CHAT
    assert url_of(CLAUDE, base_url=RESOURCE + ending) == "https://team.services.ai.azure.com" + CLAUDE


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/openai" + CHAT, "/openai/v1" + CHAT])
def test_a_clients_base_url_may_lack_the_root_or_repeat_it(path):
    assert url_of(path, base_url="https://gateway.test/x/openai/v1") == "https://gateway.test/x" + CHAT


@pytest.mark.parametrize(
    ("claude", "url"),
    [
        ({"ANTHROPIC_FOUNDRY_RESOURCE": "other"}, "https://other.services.ai.azure.com" + CLAUDE),
        (
            {"ANTHROPIC_FOUNDRY_BASE_URL": "https://gateway.test/claude/"},
            "https://gateway.test/claude/v1/messages",
        ),
    ],
)
def test_claude_may_have_its_own_resource_and_the_settings_outrank_both(claude, url):
    environ = {"AZURE_OPENAI_ENDPOINT": RESOURCE + "/"} | claude
    for base_url in ("", RESOURCE):  # A standing proxy, and a session.
        assert url_of(CHAT, base_url=base_url, environ=environ) == RESOURCE + CHAT
        assert url_of(CLAUDE, base_url=base_url, environ=environ) == url
    assert url_of(CLAUDE, base_url="https://set.test", environ=environ) == "https://set.test" + CLAUDE


@pytest.mark.parametrize(
    ("path", "environ", "cause"),
    [
        (CHAT, {}, "which Azure resource"),
        (CHAT, {"AZURE_OPENAI_ENDPOINT": "http://localhost:8080/azure"}, "which Azure resource"),
        (CHAT, {"ANTHROPIC_FOUNDRY_BASE_URL": "https://gateway.test"}, "which Azure resource"),
        (CHAT, {"AZURE_OPENAI_ENDPOINT": "team.openai.azure.com"}, "is not an http or https address"),
        (CLAUDE, {"ANTHROPIC_FOUNDRY_RESOURCE": "example.test/x"}, "must be a resource's name"),
    ],
)
def test_a_missing_or_odd_resource_is_named(path, environ, cause):
    with pytest.raises(BrakeError, match=cause):
        quote(path, base_url="", environ=environ)


def test_a_name_that_tells_nothing_is_refused_with_the_setting_that_mends_it():
    for path, model in ((CHAT, "prod-chat"), ("/openai/deployments/prod-chat/chat/completions", "gpt-5.5")):
        with pytest.raises(BrakeError, match="deployment prod-chat") as refusal:
            quote(path, model)
        example = json.loads(refusal.value.advice.partition(": ")[2].replace("MODEL", "gpt-5.5"))
        quoted = quote(path, model, models=example["providers"]["azure"]["models"])
        assert (quoted.model, sent(quoted)["model"]) == ("gpt-5.5", model)


@pytest.mark.parametrize(("zone", "usd"), [("", "0.01002"), ("us/", "0.011022"), ("eu/", "0.012024")])
def test_the_reply_names_the_model_and_the_map_its_zone(zone, usd):
    quoted = quote(CHAT, "chat", models={"chat": zone + "gpt-5.4-nano"})
    charge = settle(quoted, reply("chat") | {"model": "gpt-6.2-sol"})
    assert (charge.cost, charge.model, charge.estimated) == (nanos(usd), "gpt-6.2-sol", False)


def test_a_reply_that_echoes_a_misnamed_deployment_pays_for_the_mapped_model():
    quoted = quote(RESPONSES, "gpt-5.4-nano", models={"gpt-5.4-nano": "gpt-5.5"})
    assert settle(quoted, reply("responses") | {"model": "gpt-5.4-nano"}).cost == nanos("0.03005")


def test_the_served_model_header_names_the_model():
    meter = quote(RESPONSES, "gpt-5.4-nano").meter(1000)
    body = json.dumps(reply("responses") | {"model": "gpt-5.4-nano"}).encode()
    meter.begin({"x-ms-served-model": "gpt-5.5"})
    meter.read(200, {"x-ms-served-model": "gpt-5.5"}, body)
    assert meter.charge().cost == nanos("0.03005")


@pytest.mark.parametrize("total", [34, 714])
def test_grok_may_report_more_cached_than_prompt_tokens(total):
    usage = {"prompt_tokens": 4, "completion_tokens": 10, "total_tokens": total}
    usage["prompt_tokens_details"] = {"cached_tokens": 680}
    usage["completion_tokens_details"] = {"reasoning_tokens": 20}
    charge = settle(quote(CHAT, "grok-4"), reply("chat") | {"usage": usage})
    assert (charge.input_tokens, charge.cache_read_tokens, charge.output_tokens) == (4, 680, 30)
    assert not charge.estimated


@pytest.mark.parametrize(
    ("model", "field"), [("gpt-5.5", "max_completion_tokens"), ("gpt-35-turbo", "max_tokens")]
)
def test_the_limit_goes_in_the_field_that_the_model_takes(model, field):
    assert sent(quote(CHAT, "d", models={"d": model}), 50) == {"model": "d", "messages": [USER], field: 50}


def test_a_chat_with_data_sources_is_open_ended_and_sent_unchanged():
    assert "stream_options" in sent(quote(stream=True))
    quoted = quote(stream=True, data_sources=[{"type": "azure_search"}])
    assert "stream_options" not in sent(quoted)
    assert quoted.demand.open_ended
    escaped = rb'{"model":"gpt-5.5","messages":[],"data\u005fsources":[{}]}'
    assert send("azure", CHAT, escaped, via=by_prefix({"azure": Setup(RESOURCE)})).demand.open_ended


def test_a_call_is_not_downgraded_to_a_deployment_that_may_not_exist():
    assert quote(model="gpt-5.5").downgraded("gpt-5.4-nano") is None


def test_a_session_sets_azures_variables_only_for_those_who_use_it():
    url = "http://127.0.0.1:1"
    assert not any("/azure" in str(value) for value in variables.for_clients({}, url, ()).values())
    changes = variables.for_clients({"ANTHROPIC_FOUNDRY_RESOURCE": "team"}, url, ())
    assert changes["ANTHROPIC_FOUNDRY_BASE_URL"] == f"{url}/azure/anthropic"
    assert changes["ANTHROPIC_FOUNDRY_RESOURCE"] is changes["AZURE_OPENAI_ENDPOINT"] is None


@pytest.mark.parametrize("root", ["/openai", "/openai/v1"])
def test_reads_and_uploads_are_free_and_jobs_are_refused(root):
    via = by_prefix({"azure": Setup(RESOURCE)})
    for method, route, body in (("GET", "/models", b""), ("POST", "/files", b"--form")):
        quoted = send("azure", root + route, body, method=method, via=via)
        assert (quoted.free, quoted.outbound(0).base_url, quoted.outbound(0).path) == (
            True,
            RESOURCE,
            root + route,
        )
    with pytest.raises(BrakeError) as refusal:
        send("azure", root + "/batches", {}, via=via)
    assert f"brake prices route azure POST {root}/batches" in refusal.value.advice


def test_speech_is_metered_by_its_deployments_model():
    path = "/openai/deployments/voice/audio/speech"
    with pytest.raises(BrakeError, match="deployment voice"):
        quote(path, "voice", input="Hello")
    assert quote(path, "voice", models={"voice": "tts-1"}, input="Hello").demand.hold(0) >= nanos("0.000075")
