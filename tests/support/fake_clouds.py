"""Stand-ins for Vertex AI and Azure that check credentials and keep their own bills.

Each is a `FakeProvider`, with the same scripts and records. A call's `provider` is its model's maker.

    with FakeVertex() as vertex:
        brake.configure(providers=vertex.settings)
"""

import json
import re
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

from aiohttp import web
from multidict import CIMultiDict

from .fake_provider import MODELS, Call, FakeProvider, anthropic, chat, embeddings, gemini, responses, tokens
from .fake_provider.answers import answer_call
from .fake_provider.prices import find_model
from .fake_provider.script import Rejected, reject_if
from .fake_provider.server import held_back

GOOGLE_TOKEN = "ya29.made-up-google-oauth-token"
GOOGLE_KEY = "AIza-made-up-vertex-express-key"
AZURE_KEY = "made0up0azure0openai0resource0key"
FOUNDRY_KEY = "made0up0azure0foundry0resource0key"
ENTRA_TOKEN = "eyJhbGciOiJub25lIn0.eyJhdWQiOiJtYWRlLXVwIn0.made-up-entra-token"
PROJECT = "made-up-project"


class _FakeCloud(FakeProvider):
    prefix = ""

    @property
    def endpoint(self):
        return self.base_url(self.prefix)

    @property
    def settings(self):
        """The `providers` section that sends Brake here."""
        return {self.prefix: {"baseUrl": self.endpoint}}

    def _accept(self, call):
        """Reads the call. Returns the module of its wire format, and the multiple of its list price."""
        raise NotImplementedError

    async def _handle(self, request):
        path = request.path.removeprefix(f"/{self.prefix}")
        headers, raw = CIMultiDict(request.headers), await request.read()
        call = Call(next(self._numbers), "", request.method, path, dict(request.query), headers, raw)
        self.requests.append(call)
        try:
            wire, multiple = self._accept(call)
        except (ValueError, LookupError, TypeError, AttributeError) as problem:
            return self._refuse(call, Rejected(f"The request is malformed: {problem!r}"))
        except Rejected as rejection:
            return self._refuse(call, rejection)
        script = self.free_script if call.api in ("count", "models") else self.script
        reply = script(call) if callable(script) else script
        call.status = reply.status
        if reply.status != 200:
            await held_back(reply)
            return web.json_response(wire.error(reply.status, reply.text or "Scripted"), status=reply.status)
        if call.api in ("count", "models"):
            return web.json_response(wire.counted(call) if call.api == "count" else wire.model_list(MODELS))
        reply = replace(reply, multiple=str(Fraction(reply.multiple) * multiple))
        return await self._generate(request, wire, self._named(answer_call(call, reply, self._cache)))

    def _named(self, answer):
        return answer

    def _refuse(self, call, rejection):
        call.status, call.rejection = rejection.status, str(rejection)
        wire = gemini if self.prefix == "vertex" else chat
        return web.json_response(wire.error(call.status, call.rejection), status=call.status)


def _read(call, wire, maker, model):
    call.provider, call.model = maker, model
    call.spec = find_model(maker, model)
    if call.spec is None:
        raise Rejected(f"No such model: {model}", 404)
    wire.read(call)
    call.prompt_tokens = tokens.count(call.blocks)
    if call.api != "count":
        reject_if((call.limit or 0) > call.spec.max_output, f"The most output is {call.spec.max_output}.")


def _bearer(call):
    return call.headers.get("Authorization", "").removeprefix("Bearer ")


_VERTEX_PATH = re.compile(
    r"/v1(?:beta1)?(?:/projects/[\w-]+/locations/(?P<location>global|us|eu|[a-z]+-[a-z]+\d))?"
    r"(?:/publishers/(?P<maker>anthropic|google)/models/(?P<model>[^/:]+):(?P<verb>\w+)"
    r"|/endpoints/openapi/chat/completions)"
)
_COUNTED = {"model", "contents", "systemInstruction", "tools", "generationConfig"}
_COUNTED |= {"system_instruction", "generation_config"}


def _with_traffic_type(data, call):
    """Vertex AI names the tier in a field of its own, and as a number if the client asks for that."""
    name, number = ("ON_DEMAND_PRIORITY", 3) if call.premium else ("ON_DEMAND", 1)
    value = number if "enum-encoding=int" in call.query.get("$alt", "") else name
    return re.sub(rb'"serviceTier": ?"\w+"', b'"trafficType": ' + json.dumps(value).encode(), data)


_VERTEX_GEMINI = SimpleNamespace(
    **vars(gemini)
    | {
        "whole": lambda answer: json.loads(
            _with_traffic_type(json.dumps(gemini.whole(answer)).encode(), answer.call)
        ),
        "events": lambda answer: (
            type(event)(_with_traffic_type(event, answer.call)) for event in gemini.events(answer)
        ),
    }
)


class FakeVertex(_FakeCloud):
    """Takes `GOOGLE_TOKEN`, and for Gemini `GOOGLE_KEY`. Outside `global`, most models cost 10% more."""

    prefix = "vertex"

    def save_login(self, folder):
        """Writes application default credentials that this server answers, and returns their variables.

        With these, Google's libraries for Python and Node ask no other host and no metadata service.
        """
        (folder / "identity").write_text("made-up-identity")
        pool = "projects/1/locations/global/workloadIdentityPools/made-up/providers/made-up"
        login = {
            "type": "external_account",
            "audience": f"//iam.googleapis.com/{pool}",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{self.url}/google/token",
            "credential_source": {"file": str(folder / "identity")},
        }
        (folder / "google-login.json").write_text(json.dumps(login))
        return {
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "google-login.json"),
            "GOOGLE_CLOUD_PROJECT": PROJECT,
            "METADATA_SERVER_DETECTION": "none",
            "NO_GCE_CHECK": "true",
        }

    async def _handle(self, request):
        if request.path == "/google/token":
            kind = "urn:ietf:params:oauth:token-type:access_token"
            token = {"access_token": GOOGLE_TOKEN, "token_type": "Bearer", "issued_token_type": kind}
            return web.json_response(token | {"expires_in": 3600})
        return await super()._handle(request)

    def _accept(self, call):
        found = _VERTEX_PATH.fullmatch(call.path)
        if call.method != "POST" or not found:
            raise Rejected(f"No such route: {call.method} {call.path}", 404)
        self._check_credential(call, takes_key=found["maker"] == "google")
        call.body = json.loads(call.raw)
        read = {"anthropic": self._claude, "google": self._gemini, None: self._chat}[found["maker"]]
        wire = read(call, found["model"], found["verb"])
        has_premium = found["location"] not in (None, "global") and not call.model.startswith("gemini-3.1")
        return wire, Fraction("1.1" if has_premium else "1")

    def _check_credential(self, call, takes_key):
        key, token = call.headers.get("x-goog-api-key") or call.query.get("key"), _bearer(call)
        call.key = token or key or ""
        if token and token != GOOGLE_TOKEN:
            raise Rejected(f"Request had invalid authentication credentials: {token} has expired.", 401)
        if not token and not (takes_key and key == GOOGLE_KEY):
            raise Rejected("Expected an OAuth 2 access token, or an API key that this API supports.", 401)

    def _claude(self, call, model, verb):
        reject_if(verb not in ("rawPredict", "streamRawPredict"), f"Claude has no {verb}.")
        call.api = "count" if model == "count-tokens" else "messages"
        if call.api == "count":
            model = call.body["model"]
        else:
            reject_if("model" in call.body, "model: Extra inputs are not permitted")
            reject_if("anthropic_version" not in call.body, "anthropic_version: Field required")
        call.headers.setdefault("anthropic-version", "in the body")
        _read(call, anthropic, "anthropic", model.partition("@")[0])
        return anthropic

    def _gemini(self, call, model, verb):
        reject_if(verb not in ("generateContent", "streamGenerateContent", "countTokens"), f"No {verb}.")
        reject_if(verb == "countTokens" and set(call.body) - _COUNTED, "Unknown name in the JSON payload.")
        call.api = "gemini"
        _read(call, gemini, "gemini", model)
        call.api = "count" if verb == "countTokens" else "gemini"
        call.premium = call.headers.get("X-Vertex-AI-LLM-Shared-Request-Type") == "priority"
        return _VERTEX_GEMINI

    def _chat(self, call, model, verb):
        call.api = "chat"
        reject_if(not call.body["model"].startswith("google/"), "The model must be publisher/model.")
        _read(call, chat, "gemini", call.body["model"].removeprefix("google/"))
        return chat


_AZURE_ROUTES = [
    (r"POST /openai/(?:v1|deployments/(?P<name>[^/]+))/chat/completions", "chat", chat),
    (r"POST /openai/(?:v1|deployments/(?P<name>[^/]+))/embeddings", "embeddings", embeddings),
    (r"POST /openai/(?:v1/)?responses", "responses", responses),
    (r"GET /openai/(?:v1/)?models", "models", chat),
    (r"POST /anthropic/v1/messages", "messages", anthropic),
    (r"POST /anthropic/v1/messages/count_tokens", "count", anthropic),
]


class FakeAzure(_FakeCloud):
    """Takes `ENTRA_TOKEN`, `AZURE_KEY` for OpenAI's models, and `FOUNDRY_KEY` for Claude.

    Every model is deployed under its own name. `deployments` has the rest, with their zones' multiples.
    """

    prefix = "azure"

    def reset(self, script=None):
        super().reset(script)
        self.deployments = {"prod-chat": ("gpt-5.5", "1"), "eu-chat": ("gpt-6.2-sol", "1.2")}

    def _accept(self, call):
        line = f"{call.method} {call.path}"
        routes = ((re.fullmatch(pattern, line), api, wire) for pattern, api, wire in _AZURE_ROUTES)
        found, call.api, wire = next((each for each in routes if each[0]), (None, "", chat))
        if found is None or ("/v1/" not in call.path and "api-version" not in call.query):
            raise Rejected("Resource not found", 404)
        self._check_credential(call, wire is anthropic)
        if call.api == "models":
            return wire, 1
        call.body = json.loads(call.raw)
        name = found.groupdict().get("name") or call.body["model"]
        model, multiple = self.deployments.get(name, (name, "1"))
        reject_if({"data_sources", "stream_options"} <= call.body.keys(), "stream_options: not permitted")
        _read(call, wire, "anthropic" if wire is anthropic else "openai", model)
        return wire, Fraction(multiple)

    def _named(self, answer):
        """A Responses reply has the deployment's name where the others have the model's."""
        return replace(answer, model=answer.call.body["model"]) if answer.call.api == "responses" else answer

    def _check_credential(self, call, is_claude):
        key = call.headers.get("x-api-key" if is_claude else "api-key")
        call.key = key or _bearer(call)
        own = FOUNDRY_KEY if is_claude else AZURE_KEY
        as_bearer = (ENTRA_TOKEN, own) if "/v1/" in call.path else (ENTRA_TOKEN,)
        if key != own and (key or _bearer(call) not in as_bearer):
            raise Rejected(f"Access denied: the key or token {call.key} is invalid or has expired.", 401)
