"""Where each agent would call, and with whose key. Each order of precedence is the real agent's."""

import json
import tomllib
from pathlib import Path

import pytest

from brake.agents import gateways, registry
from brake.agents.connection import Connection
from brake.agents.profiles import (
    claude,
    claude_clouds,
    claude_settings,
    codex_providers,
    codex_settings,
    gemini_children,
    opencode,
)
from brake.core.errors import BrakeError
from brake.providers.builtin import BUILT_IN
from brake.providers.metered_hosts import MeteredHosts
from tests.support.agents import save

PROXY = "http://127.0.0.1:1"
KEY = "sb_live_session"
A, B = "https://a.example/llm", "https://b.example/llm"
USER, PROJECT = "home/.claude/settings.json", "project/.claude/settings.json"
LOCAL, MANAGED = "project/.claude/settings.local.json", "managed/managed-settings.json"
CODEX = "home/.codex/config.toml"
TRUSTED = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}


@pytest.fixture
def connect(tmp_path, monkeypatch):
    """Connects a command for a user with the given files, and returns its arguments and environment."""
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDERS", [str(tmp_path / "managed")])
    monkeypatch.setattr(opencode, "MANAGED_FOLDERS", [str(tmp_path / "managed")])
    monkeypatch.setattr(codex_settings, "SYSTEM_FOLDER", str(tmp_path / "managed"))
    apis = {each.prefix: each for each in BUILT_IN if each.is_model_api and not each.login}
    urls = {prefix: PROXY + each.base_path for prefix, each in apis.items()}
    facts = {
        prefix: {"format": each.error_shape, "key_variable": next(iter(each.key_variables), "")}
        for prefix, each in apis.items()
    }

    def connect(command, files=(), env=(), lendable=("anthropic", "openai", "gemini"), **more):
        for path, content in dict(files).items():
            save(tmp_path / path, content)
        lent = {name: KEY for each in lendable for name in apis[each].key_variables[:1]}
        env = {"HOME": str(tmp_path / "home"), **lent, **dict(env)}
        command = command.split() if isinstance(command, str) else command
        profile, start = registry.started_by(command)
        connection = Connection(PROXY, KEY, urls, list(lendable), facts, [], str(tmp_path), **more)
        return profile.connect(command[start:], env, connection), env

    return connect


def leads_to(address):
    """The gateway behind an address on Brake, and the variable whose key is lent to it."""
    path = address.removeprefix(PROXY)
    ticket = gateways.read(path.split("/")[1], KEY)
    return (ticket.url, ticket.key_variable) if ticket else path


def gateway(url, token="its-own", **more):
    return {"env": {"ANTHROPIC_BASE_URL": url, **({"ANTHROPIC_AUTH_TOKEN": token} if token else {}), **more}}


def pinned(args):
    return json.loads(Path(args[1]).read_text())["env"]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("claude", {"home/.claude.json": gateway(A)}),
        ("claude", {"home/.claude.json": gateway(B, "other"), USER: gateway(A)}),
        ("claude", {USER: gateway(B, "other"), PROJECT: gateway(A)}),
        ("claude", {PROJECT: gateway(B, "other"), LOCAL: gateway(A)}),
        ("claude", {LOCAL: "\ufeff" + json.dumps(gateway(f" {A}/ "), indent=2).replace("\n", "\r\n")}),
        ("claude --settings cheap.json", {LOCAL: gateway(B, "other"), "project/cheap.json": gateway(A)}),
        ("claude --setting-sources user", {USER: gateway(A), LOCAL: gateway(B, "other")}),
        (["claude", "--settings", json.dumps(gateway(A))], {}),
    ],
)
def test_claude_goes_to_the_gateway_that_wins_with_its_own_key(connect, command, files):
    args, env = connect(command, files)
    assert leads_to(pinned(args)["ANTHROPIC_BASE_URL"]) == (A, "")
    assert (pinned(args)["ANTHROPIC_AUTH_TOKEN"], env.get("ANTHROPIC_API_KEY")) == ("its-own", None)


def test_below_the_top_of_a_repository_claude_reads_only_the_local_file_there(connect, tmp_path, monkeypatch):
    monkeypatch.chdir(save(tmp_path / "project/sub/file", "").parent)
    assert leads_to(pinned(connect("claude", {PROJECT: gateway(B)})[0])["ANTHROPIC_BASE_URL"]) == "/anthropic"
    assert leads_to(pinned(connect("claude", {LOCAL: gateway(A)})[0])["ANTHROPIC_BASE_URL"]) == (A, "")


def test_claude_borrows_a_key_only_when_it_has_none_of_its_own(connect):
    args, _ = connect("claude", {USER: gateway(A, token="")})
    assert leads_to(pinned(args)["ANTHROPIC_BASE_URL"]) == (A, "ANTHROPIC_API_KEY")
    args, _ = connect("claude", {USER: gateway(A, token="") | {"apiKeyHelper": "pass show llm"}})
    assert leads_to(pinned(args)["ANTHROPIC_BASE_URL"]) == (A, "")
    args, env = connect("claude", {USER: {"env": {"ANTHROPIC_API_KEY": "the-teams"}}})
    assert (env["ANTHROPIC_API_KEY"], env.get("ANTHROPIC_AUTH_TOKEN")) == ("the-teams", None)


@pytest.mark.parametrize(
    ("cloud", "variables", "variable", "expected"),
    [
        ("BEDROCK", {"AWS_REGION": "eu-west-1"}, "BEDROCK", f"/bedrock/{KEY}/eu-west-1"),
        ("MANTLE", {}, "BEDROCK_MANTLE", f"/bedrock/{KEY}"),
        ("BEDROCK", {"ANTHROPIC_BEDROCK_BASE_URL": A}, "BEDROCK", (A, "")),
        ("VERTEX", {}, "VERTEX", "/vertex/v1"),
        (
            "FOUNDRY",
            {"ANTHROPIC_FOUNDRY_RESOURCE": "ours", "ANTHROPIC_FOUNDRY_API_KEY": "its-own"},
            "FOUNDRY",
            ("https://ours.services.ai.azure.com/anthropic", ""),
        ),
    ],
)
@pytest.mark.parametrize("file", [USER, LOCAL])
def test_claude_stays_on_the_cloud_in_its_settings(connect, file, cloud, variables, variable, expected):
    args, env = connect("claude", {file: {"env": {f"CLAUDE_CODE_USE_{cloud}": 1, **variables}}})
    assert leads_to(pinned(args)[f"ANTHROPIC_{variable}_BASE_URL"]) == expected
    assert [name for name in claude_clouds.CLOUDS if pinned(args)[name]] == [f"CLAUDE_CODE_USE_{cloud}"]
    assert not {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_RESOURCE"} & env.keys()


def provider(name, url, key="OWN_KEY"):
    return f'[model_providers.{name}]\nname = "{name}"\nbase_url = "{url}"\nenv_key = "{key}"\n'


def overrides(args):
    """The last value that `-c` gives each setting."""
    pairs = (args[at + 1].partition("=") for at, word in enumerate(args) if word == "-c")
    return {name: value for name, _, value in pairs}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("codex", {CODEX: 'model_provider = "a"\n' + provider("a", A)}),
        (
            "codex",
            {"managed/config.toml": 'model_provider = "a"\n' + provider("a", B), CODEX: provider("a", A)},
        ),
        ("codex -p w", {CODEX: provider("a", A), "home/.codex/w.config.toml": 'model_provider = "a"'}),
        ("codex exec -c model_provider=a", {CODEX: 'model_provider = "b"\n' + provider("a", A)}),
        (f"codex -c model_providers.a.base_url={A}", {CODEX: 'model_provider = "a"\n' + provider("a", B)}),
        (f"codex -c model_provider='a' --config=model_providers.a={{base_url='{A}'}}", {}),
        (
            "codex",
            {
                CODEX: 'model_provider = "a"\n' + provider("a", A),
                "project/.codex/config.toml": provider("a", B),
            },
        ),
    ],
)
def test_codex_keeps_the_provider_that_wins_and_only_its_address_changes(connect, command, files):
    found = overrides(connect(command, files)[0])
    assert leads_to(json.loads(found["model_providers.a.base_url"])) == (A, "")
    assert codex_providers.PROVIDER not in str(found)


def test_codex_borrows_the_key_that_its_provider_names_unless_its_env_file_has_one(connect):
    files = {CODEX: 'model_provider = "a"\n' + provider("a", A, "OPENROUTER_API_KEY")}
    for saved, lent in (("", "OPENROUTER_API_KEY"), ("OPENROUTER_API_KEY=its-own", "")):
        args, _ = connect("codex", files | {"home/.codex/.env": saved}, lendable=["openrouter"])
        assert leads_to(json.loads(overrides(args)["model_providers.a.base_url"])) == (A, lent)


def test_codex_sends_its_saved_key_to_its_openai_base_url(connect):
    files = {CODEX: f'openai_base_url = "{A}"', "home/.codex/auth.json": {"OPENAI_API_KEY": "its-own"}}
    ours = tomllib.loads("it = " + overrides(connect("codex", files)[0])["model_providers.brake-session"])[
        "it"
    ]
    assert (leads_to(ours["base_url"]), ours["requires_openai_auth"]) == ((A, ""), True)


def test_codex_stays_on_bedrock_and_on_a_local_server(connect):
    files = {CODEX: 'model_providers.amazon-bedrock.aws.region = "us-west-2"'}
    found = overrides(connect("codex -c model_provider=amazon-bedrock", files)[0])
    assert (
        json.loads(found["model_providers.amazon-bedrock.base_url"]) == f"{PROXY}/bedrock/us-west-2/openai/v1"
    )
    assert leads_to(connect("codex --oss")[1]["CODEX_OSS_BASE_URL"]) == "/ollama/v1"
    _, env = connect("codex --oss --local-provider lmstudio")
    assert leads_to(env["CODEX_OSS_BASE_URL"]) == ("http://localhost:1234/v1", "")


def env_file(url, key="its-own"):
    return f'# Mine\nexport GOOGLE_GEMINI_BASE_URL="{url}"\r\n' + (f"GEMINI_API_KEY={key}\n" if key else "")


@pytest.mark.parametrize(
    ("command", "files", "env"),
    [
        ("gemini", {"home/.gemini/.env": env_file(A), "home/.env": env_file(B)}, {}),
        ("gemini", {"project/.env": env_file(A), "home/.gemini/.env": env_file(B)}, TRUSTED),
        ("gemini --skip-trust", {"project/.gemini/.env": env_file(A), "project/.env": env_file(B)}, {}),
        ("gemini --ignore-env", {"project/.env": env_file(B), "home/.env": env_file(A)}, TRUSTED),
        (
            "gemini",
            {"project/.env": env_file(A), "home/.gemini/trustedFolders.json": {"/": "TRUST_FOLDER"}},
            {},
        ),
    ],
)
def test_gemini_goes_to_the_gateway_in_the_env_file_that_it_loads(connect, command, files, env):
    _, env = connect(command, files, env | {"GOOGLE_GEMINI_BASE_URL": f"{PROXY}/gemini"})
    assert (leads_to(env["GOOGLE_GEMINI_BASE_URL"]), env["GEMINI_API_KEY"]) == ((A, ""), "its-own")


def test_gemini_ignores_an_env_file_that_is_distrusted_or_outranked(connect):
    files = {"project/.env": env_file(A)}
    _, env = connect("gemini", files, {"GEMINI_CLI_TRUST_WORKSPACE": "false"})
    assert leads_to(env["GOOGLE_GEMINI_BASE_URL"]) == "/gemini"
    _, env = connect("gemini", files, TRUSTED, upstreams={"the user's variable": "gemini"})
    assert (leads_to(env["GOOGLE_GEMINI_BASE_URL"]), env["GEMINI_API_KEY"]) == ("/gemini", KEY)


def test_gemini_stays_on_vertex_when_its_env_file_says_so(connect):
    saved = "GOOGLE_GENAI_USE_VERTEXAI=true\nGEMINI_CLI_CUSTOM_HEADERS=X-Team: a"
    _, env = connect("gemini", {"home/.gemini/.env": saved})
    assert (leads_to(env["GOOGLE_VERTEX_BASE_URL"]), env.get("GEMINI_CLI_HOME")) == ("/vertex", None)
    assert env["GEMINI_CLI_CUSTOM_HEADERS"] == f"X-Team: a,X-Brake-Key: {KEY}"


def office(url, **options):
    return {"provider": {"office": {"options": {"baseURL": url, **options}, "models": {"gpt-5.5": {}}}}}


def opencodes(env):
    return json.loads(env["OPENCODE_CONFIG_CONTENT"])


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({"home/.config/opencode/opencode.json": office(B), "project/opencode.json": office(A)}, {}),
        ({"project/opencode.json": office(B), "project/.opencode/opencode.jsonc": office(A)}, {}),
        ({"project/opencode.json": office("{env:OURS}", apiKey="{env:OWN}")}, {"OURS": A, "OWN": "its-own"}),
        ({"project/opencode.json": office("{file:url.txt}"), "project/url.txt": f"{A}\n"}, {}),
        ({"project/opencode.json": office(B)}, {"OPENCODE_CONFIG_CONTENT": json.dumps(office(A))}),
    ],
)
def test_opencode_goes_to_the_users_provider_and_still_prefers_it(connect, files, env):
    config = opencodes(connect("opencode", files, env)[1])
    options = config["provider"]["office"]["options"]
    assert (leads_to(options["baseURL"]), options.get("apiKey")) == ((A, ""), None)
    assert config["model"] == "office/gpt-5.5"


def test_opencodes_clouds_and_hosts_go_through_brake_with_their_own_logins(connect):
    env = {"AWS_PROFILE": "work", "AWS_REGION": "eu-west-1", "GOOGLE_CLOUD_PROJECT": "p"}
    env |= {"AZURE_RESOURCE_NAME": "ours", "AZURE_API_KEY": "its-own", "ZHIPU_API_KEY": "its-own"}
    logins = {"home/.local/share/opencode/auth.json": {"anthropic": {"type": "api", "key": "its-own"}}}
    config = opencodes(connect("opencode", logins, env, lendable=["anthropic", "x-ai"])[1])
    options = {name: each["options"] for name, each in config["provider"].items()}
    assert {name: leads_to(each["baseURL"]) for name, each in options.items()} == {
        "anthropic": "/anthropic/v1",
        "xai": "/x-ai/v1",
        "zai": "/zai/v1",
        "zai-coding-plan": ("https://api.z.ai/api/coding/paas/v4", ""),
        "amazon-bedrock": "/bedrock/eu-west-1",
        "azure": ("https://ours.openai.azure.com/openai/v1", ""),
        "google-vertex": "/vertex/v1beta1/projects/p/locations/us-central1/publishers/google",
        "google-vertex-anthropic": "/vertex/v1/projects/p/locations/global/publishers/anthropic/models",
    }
    assert [name for name, each in options.items() if "apiKey" in each] == ["xai"]


@pytest.mark.parametrize(
    ("command", "file", "content"),
    [
        ("claude", LOCAL, gateway(A, token="")),
        ("claude", LOCAL, json.dumps(gateway(A))[:-1] + ",}"),
        ("claude", USER, gateway("a.example")),
        ("claude", USER, {"env": {"CLAUDE_CODE_USE_ANTHROPIC_AWS": "1"}}),
        ("claude", MANAGED, {"env": {"CLAUDE_CODE_USE_VERTEX": "1", "ANTHROPIC_VERTEX_BASE_URL": A}}),
        ("codex", CODEX, 'model_provider = "undefined"'),
        ("codex", CODEX, "model_provider = “a”"),
        ("opencode", "home/.config/opencode/opencode.json", json.dumps(office(A))[:-1]),
        ("codex", "managed/managed_config.toml", 'model_provider = "a"\n' + provider("a", A)),
        ("gemini", "project/.env", env_file(A)),
        ("gemini --skip-trust", "project/.env", env_file(A, key="")),
        ("opencode", "project/opencode.json", office(A, apiKey="{env:OPENAI_API_KEY}")),
        ("opencode", "project/opencode.json", {"provider": {"anthropic": {"options": {"baseURL": A}}}}),
        ("opencode", "project/opencode.json", {"provider": {"odd": {"npm": "its-own-client", "api": A}}}),
        ("opencode", "managed/opencode.json", office(A)),
        ("opencode", "home/.local/state/opencode/model.json", {"recent": [{"providerID": "github-copilot"}]}),
    ],
)
def test_a_set_up_that_cannot_be_followed_is_refused_and_its_file_named(connect, command, file, content):
    with pytest.raises(BrakeError, match="cannot meter") as refusal:
        connect(command, {file: content})
    assert file in f"{refusal.value.message} {refusal.value.advice}"


CODEX_ON_A = 'model_provider = "a"\n' + provider("a", A, "OPENAI_API_KEY")


@pytest.mark.parametrize(
    ("command", "variable", "value", "file", "content"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "tools", "tools/settings.json", gateway(A, token="")),
        ("claude", "CLAUDE_CONFIG_DIR", "tools", "tools/.claude.json", gateway(A, token="")),
        ("codex", "CODEX_HOME", ".codex", ".codex/config.toml", CODEX_ON_A),
        ("gemini", "GEMINI_CLI_HOME", "tools", "tools/.gemini/.env", env_file(A, key="")),
        ("opencode", "OPENCODE_CONFIG", "a.json", "a.json", office(A, apiKey="{env:OPENAI_API_KEY}")),
    ],
)
def test_a_file_is_a_projects_even_if_a_variable_makes_it_the_agents_own(
    connect, command, variable, value, file, content
):
    with pytest.raises(BrakeError, match=f"{file} names without a key"):
        connect(command, {f"project/{file}": content}, {variable: value})
    connect(command, {f"elsewhere/{file}": content}, {variable: f"../elsewhere/{value}"})


@pytest.mark.parametrize(
    "command", ["opencode ../other", "opencode -m x/y ../other", "opencode run --dir ../other"]
)
def test_opencode_follows_the_project_that_its_arguments_name(connect, command):
    named = {"provider": {"anthropic": {"options": {"baseURL": A, "apiKey": "its-own"}}}}
    _, env = connect(command.replace("x/y", "anthropic/claude-opus-5-5"), {"other/opencode.json": named})
    assert leads_to(opencodes(env)["provider"]["anthropic"]["options"]["baseURL"]) == (A, "")


def test_opencodes_model_may_come_from_a_variable(connect):
    files = {"project/opencode.json": office(A) | {"model": "{env:MODEL}"}}
    assert "office" in opencodes(connect("opencode", files, {"MODEL": "office/gpt-5.5"})[1])["provider"]


def test_codex_can_be_told_to_ignore_the_users_settings(connect):
    found = overrides(connect("codex exec --ignore-user-config", {CODEX: CODEX_ON_A})[0])
    assert found["model_provider"] == f'"{codex_providers.PROVIDER}"'


def test_brakes_settings_outrank_only_an_address_for_their_own_key_and_say_so(connect, capsys):
    files = {CODEX: CODEX_ON_A.replace("OPENAI", "OPENROUTER")}
    found = overrides(connect("codex", files, lendable=["openai", "openrouter"], moved=["openai"])[0])
    assert leads_to(json.loads(found["model_providers.a.base_url"])) == (A, "OPENROUTER_API_KEY")
    assert capsys.readouterr().err == ""
    found = overrides(connect("codex", {CODEX: CODEX_ON_A}, moved=["openai"])[0])
    assert leads_to(json.loads(found["model_providers.a.base_url"])) == "/openai"
    assert "calls do not go to https://a.example, which" in capsys.readouterr().err


def test_brakes_settings_outrank_a_projects_address_unless_it_has_its_own_key(connect, capsys):
    args, _ = connect("claude", {LOCAL: gateway(A)}, moved=["anthropic"])
    assert (leads_to(pinned(args)["ANTHROPIC_BASE_URL"]), capsys.readouterr().err) == ((A, ""), "")
    args, _ = connect("claude", {LOCAL: gateway(A, token="")}, moved=["anthropic"])
    assert leads_to(pinned(args)["ANTHROPIC_BASE_URL"]) == "/anthropic"
    assert "calls do not go to https://a.example, which" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_gateway_is_found_however_its_file_is_encoded(connect, tmp_path, encoding):
    save(tmp_path / "home/.gemini/.env", "").write_text("# Büro\n" + env_file(A), encoding)
    save(tmp_path / LOCAL, "").write_text(json.dumps(gateway(A, NOTE="Büro"), ensure_ascii=False), encoding)
    assert leads_to(connect("gemini")[1]["GOOGLE_GEMINI_BASE_URL"]) == (A, "")
    assert leads_to(pinned(connect("claude")[0])["ANTHROPIC_BASE_URL"]) == (A, "")


def test_a_broken_file_that_sends_gemini_elsewhere_is_refused(connect):
    with pytest.raises(BrakeError) as refusal:
        connect("gemini", {"home/.gemini/.env": f"A=1\n\nset GOOGLE_GEMINI_BASE_URL={A}\n"})
    assert "line 3 is not of the form NAME=value" in refusal.value.advice
    with pytest.raises(BrakeError, match=r"settings\.json"):
        connect(
            "gemini", {"home/.gemini/settings.json": '{"security": {"auth": {"selectedType": "vertex-ai"'}
        )


GATE = "http://brake:secret@127.0.0.1:2"
INTERCEPTED = {
    "proxy_env": {"HTTPS_PROXY": GATE, "NODE_EXTRA_CA_CERTS": "/session/ca.pem"},
    "metered_hosts": MeteredHosts(BUILT_IN).patterns,
}
ZAI, AZURE = "https://api.z.ai/api/anthropic", "https://ours.openai.azure.com/openai/v1"
COMPANY = "http://proxy.example:3128"
MANAGED_CODEX, OPENCODE = "managed/managed_config.toml", "home/.config/opencode/opencode.json"
OPENCODE_LOGINS = "home/.local/share/opencode/auth.json"
CODEX_ON_AZURE = 'model_provider = "a"\n' + provider("a", AZURE)


def own_address(url):
    model = {"provider": {"api": url}}
    return {"provider": {"office": office(A)["provider"]["office"] | {"models": {"gpt-5.5": model}}}}


@pytest.mark.parametrize(
    ("command", "files", "more"),
    [
        ("claude", {MANAGED: gateway(ZAI)}, {}),
        (
            "claude",
            {MANAGED: {"env": {"CLAUDE_CODE_USE_FOUNDRY": 1, claude_clouds.FOUNDRY_RESOURCE: "ours"}}},
            {},
        ),
        ("claude --settings {}", {USER: gateway("https://api.anthropic.com", token="")}, {"lendable": []}),
        ("codex", {MANAGED_CODEX: CODEX_ON_AZURE}, {}),
        ("codex", {MANAGED_CODEX: 'model_provider = "openai"'}, {}),
        ("codex -c model_provider=amazon-bedrock", {}, {"on_server": True}),
        ("opencode", {"managed/opencode.json": office(AZURE)}, {}),
        ("opencode", {OPENCODE: own_address(AZURE)}, {}),
        ("opencode -m openai/gpt-5.5", {OPENCODE_LOGINS: {"openai": {"type": "oauth"}}}, {}),
    ],
)
def test_a_set_up_that_only_interception_meters_is_refused_without_it(connect, command, files, more):
    connect(command, files, **more, **INTERCEPTED)
    for hosts in ({}, INTERCEPTED | {"metered_hosts": ["api.groq.com"]}):
        with pytest.raises(BrakeError, match="cannot meter"):
            connect(command, files, **more, **hosts)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        *(
            ("claude", {MANAGED: gateway(url)})
            for url in (A, "http://api.z.ai/api/anthropic", "https://api.z.ai.example", "https://x.api.z.ai")
        ),
        ("claude", {MANAGED: gateway(ZAI, HTTPS_PROXY=COMPANY)}),
        ("claude", {MANAGED: gateway(ZAI, no_proxy="localhost, .z.ai")}),
        ("codex", {MANAGED_CODEX: CODEX_ON_A}),
        ("codex", {MANAGED_CODEX: 'model_provider = "openai"', CODEX: f'openai_base_url = "{A}"'}),
        ("codex", {MANAGED_CODEX: CODEX_ON_AZURE, "home/.codex/.env": f"https_proxy={COMPANY}"}),
        ("opencode", {"managed/opencode.json": office(A)}),
        ("opencode", {OPENCODE: own_address(B)}),
        ("opencode -m anthropic/any", {OPENCODE_LOGINS: {"anthropic": {"type": "oauth"}}}),
    ],
)
def test_a_set_up_that_would_pass_the_proxy_port_is_still_refused(connect, command, files):
    with pytest.raises(BrakeError, match="cannot meter"):
        connect(command, files, **INTERCEPTED)


def test_claudes_proxy_gives_way_to_the_sessions_and_only_the_users_own_becomes_brakes(connect):
    own = {"HTTPS_PROXY": COMPANY, "NO_PROXY": "wiki.example,.openai.com", "NODE_EXTRA_CA_CERTS": "/ca.pem"}
    files = {USER: {"env": own}, PROJECT: {"env": {"HTTPS_PROXY": A, "SSL_CERT_FILE": "planted.pem"}}}
    args, env = connect("claude", files, **INTERCEPTED)
    assert pinned(args).items() >= (INTERCEPTED["proxy_env"] | {"NO_PROXY": "wiki.example"}).items()
    assert claude.network({"HOME": env["HOME"], "https_proxy": B}) == own | {"https_proxy": COMPANY}
    args, _ = connect("claude", files)
    assert (pinned(args).get("HTTPS_PROXY"), pinned(args)["NO_PROXY"]) == (None, own["NO_PROXY"])


def test_codex_passes_the_proxy_to_the_mcp_servers_that_it_loads(connect, tmp_path):
    servers = 'mcp_servers.a = { command = "a", env_vars = ["MINE"] }\nmcp_servers.far.url = "https://x"\n'
    files = {CODEX: servers, "project/.codex/config.toml": 'mcp_servers.b.command = "b"'}

    def passed(files, **more):
        found = overrides(connect("codex", files, **more)[0])
        return {name.split(".")[1]: json.loads(value) for name, value in found.items() if "mcp" in name}

    ours = [*INTERCEPTED["proxy_env"], "NODE_OPTIONS"]
    assert (passed(files), passed(files, **INTERCEPTED)) == ({}, {"a": ["MINE", *ours]})
    trusted = f'projects."{tmp_path}/project".trust_level = "trusted"'
    assert passed({CODEX: servers + trusted}, **INTERCEPTED) == {"a": ["MINE", *ours], "b": ours}


def server(**more):
    return {"mcpServers": {"search": {"command": "search", **more}}}


@pytest.mark.parametrize(
    ("command", "file", "content"),
    [
        ("claude", MANAGED, {"env": {"HTTPS_PROXY": COMPANY}}),
        ("claude", "project/.mcp.json", server(env={"HTTPS_PROXY": COMPANY})),
        ("claude", "home/.claude.json", server(env={"NO_PROXY": "*"})),
        ("codex", "home/.codex/.env", f"HTTPS_PROXY={COMPANY}"),
        ("codex", CODEX, 'shell_environment_policy.inherit = "core"'),
        ("codex", CODEX, 'shell_environment_policy.exclude = ["*_proxy"]'),
        ("codex", CODEX, 'shell_environment_policy.include_only = ["PATH"]'),
        ("codex", CODEX, 'shell_environment_policy.filters = { "*_PROXY" = "exclude" }'),
        ("codex", CODEX, 'shell_environment_policy.filters = { PATH = "include" }'),
        ("codex", CODEX, 'mcp_servers.a = { command = "a", env.NODE_OPTIONS = "--no-warnings" }'),
        ("claude --mcp-config ../tools.json", "tools.json", server(env={"HTTPS_PROXY": COMPANY})),
        ("codex", "project/.codex/config.toml", 'mcp_servers.untrusted.command = "b"'),
        ("gemini", "project/.gemini/settings.json", server()),
        ("gemini", "home/.gemini/extensions/search/gemini-extension.json", server()),
        (
            "gemini",
            "home/.gemini/settings.json",
            {"security": {"environmentVariableRedaction": {"enabled": 1}}},
        ),
        ("opencode", OPENCODE, {"mcp": {"search": {"environment": {"https_proxy": ""}}}}),
    ],
)
def test_a_setting_that_takes_what_an_agent_starts_past_the_proxy_is_named(
    connect, capsys, command, file, content
):
    connect(command, {file: content}, **INTERCEPTED)
    (warning,) = capsys.readouterr().err.splitlines()
    assert "can call a provider uncapped" in warning
    assert file in warning
    connect(command)
    connect(command, **INTERCEPTED, locked=True)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("command", "file", "content"),
    [
        (
            "claude",
            "project/.mcp.json",
            server(env={"HTTPS_PROXY": "${HTTPS_PROXY}", "NO_PROXY": ".example"}),
        ),
        ("codex", CODEX, 'shell_environment_policy = { inherit = "all", exclude = ["AWS_*"] }'),
        ("gemini", "project/.gemini/settings.json", server(**json.loads(f"{{{gemini_children.PASSED_ON}}}"))),
        ("opencode", OPENCODE, {"mcp": {"search": {"environment": {"HTTPS_PROXY": "{env:HTTPS_PROXY}"}}}}),
    ],
)
def test_a_setting_that_passes_the_proxy_on_gets_no_warning(connect, capsys, command, file, content):
    connect(command, {file: content}, **INTERCEPTED)
    assert capsys.readouterr().err == ""
