"""A provider is data: what a descriptor can say without new code."""

import json
import subprocess
import sys

import pytest

from brake.core.errors import BrakeError
from brake.formats.media.registry import MEDIA
from brake.formats.registry import FORMATS, FRAMINGS
from brake.providers import auth
from brake.providers.apis.registry import RULES, pricer
from brake.providers.builtin import BUILT_IN
from brake.providers.builtin.compatible import compatible
from brake.providers.builtin.endpoints import CHAT, MESSAGES
from brake.providers.descriptor import FREE, Descriptor, Endpoint
from brake.providers.model_api import ModelApi
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import ROUTES, USER, events, nanos, relay, send, sent

MODELS = "/projects/{project:[^/]+}/models"
CLOUD = Descriptor(
    "cloud",
    "cloud",
    "https://cloud.example",
    (
        Endpoint(
            "POST",
            f"{MODELS}/{{model:[^/:]+}}:streamRawPredict",
            "anthropic.messages",
            counter="/projects/{project}/models/count-tokens:rawPredict",
            streamed=True,
        ),
    ),
    price_namespace="anthropic",
)


def on_the_cloud(model):
    path = f"/v1/projects/p/models/{model}:streamRawPredict"
    return send(
        "cloud", path, {"max_tokens": 1000, "messages": [USER]}, via={"cloud": ModelApi(CLOUD, Setup(), {})}
    )


def test_listing_the_providers_imports_only_the_standard_library():
    code = "import sys; old = {*sys.modules}; import brake.providers.builtin; print(*{*sys.modules} - old)"
    loaded = subprocess.run([sys.executable, "-c", code], env={}, capture_output=True, text=True, check=True)
    names = {name for name in loaded.stdout.split() if name.partition(".")[0] not in sys.stdlib_module_names}
    others = {name for name in names if not name.startswith("brake.providers.builtin")}
    assert others == {
        "brake",
        "brake.core",
        "brake.core.quirks",
        "brake.providers",
        "brake.providers.descriptor",
    }


def test_every_name_in_a_descriptor_stands_for_code():
    assert len({each.prefix for each in BUILT_IN}) == len(BUILT_IN)
    for each in BUILT_IN:
        assert each.auth.scheme in auth.SCHEMES
        assert each.request_rules in RULES
        for endpoint in each.endpoints:
            assert endpoint.framing in FRAMINGS
            if endpoint.format != FREE:
                known = endpoint.format in (*FORMATS, *MEDIA)
                assert known if each.is_model_api else pricer(endpoint.format)


def test_a_known_format_with_the_model_in_its_path_needs_only_a_descriptor():
    quoted = on_the_cloud("test")
    assert (quoted.model, quoted.streamed) == ("test", True)
    assert sent(quoted, 500) == {"max_tokens": 500, "messages": [USER]}
    counter = quoted.count_request()
    assert counter.path == "/v1/projects/p/models/count-tokens:rawPredict"
    assert json.loads(counter.body) == {"model": "test", "messages": [USER]}
    meter, _ = relay(quoted, events("messages"))
    assert meter.charge().cost == nanos("0.01503")


def test_a_downgrade_changes_the_model_where_the_request_named_it():
    cheaper = on_the_cloud("claude-opus-5-5").downgraded("claude-haiku-4-5")
    assert cheaper.outbound(1000).path == "/v1/projects/p/models/claude-haiku-4-5:streamRawPredict"
    assert "model" not in sent(cheaper)


def test_a_host_may_speak_several_formats_and_refuses_in_the_shape_of_each():
    messages = MESSAGES._replace(path="/anthropic/v1/messages", root="")
    host = ModelApi(compatible("local", "https://host.example", CHAT, messages), Setup(), {})
    for shape, path, error_shape in (
        ("chat", "/v1/chat/completions", "openai"),
        ("messages", "/anthropic/v1/messages", "anthropic"),
    ):
        quoted = send("local", path, ROUTES[shape][2], via={"local": host})
        assert (quoted.outbound(1000).path, quoted.demand.countable) == (path, False)
        assert host.error_shape(path) == error_shape
    with pytest.raises(BrakeError, match="cannot meter POST /v1/responses on local"):
        send("local", "/v1/responses", ROUTES["responses"][2], via={"local": host})


@pytest.mark.parametrize("name", ["openai", "tavily", "google-places"])
def test_a_users_server_cannot_take_a_built_in_providers_place(name):
    served = by_prefix({name: Setup("http://127.0.0.1:1", "openai")})
    assert [each.descriptor[:3] for each in served.values()] == [each[:3] for each in BUILT_IN]
