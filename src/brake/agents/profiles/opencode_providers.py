"""opencode's providers: which of them the user has, and the options that send each through Brake."""

import os
import re
from typing import Any

from brake.agents.connection import Connection
from brake.agents.interception import catches
from brake.agents.layers import Layers, Setting, is_own_key
from brake.agents.profile import THE_ENVIRONMENT, Environment
from brake.agents.reading import home, table, unmetered

BEDROCK, AZURE, VERTEX, VERTEX_CLAUDE = "amazon-bedrock", "azure", "google-vertex", "google-vertex-anthropic"
# Its names for providers, where they differ from Brake's.
OWN_NAMES = {
    "gemini": "google",
    "bedrock": BEDROCK,
    "vertex": VERTEX,
    "x-ai": "xai",
    "together": "togetherai",
    "fireworks": "fireworks-ai",
}
# The variables in which it looks for a key, where they differ from the usual one.
OWN_KEY_VARIABLES = {
    "zai": "ZHIPU_API_KEY",
    "zai-coding-plan": "ZHIPU_API_KEY",
    "ollama-cloud": "OLLAMA_API_KEY",
    "lmstudio": "LMSTUDIO_API_KEY",
    AZURE: "AZURE_API_KEY",
}
# Its providers that have no prefix in Brake, and so are reached as gateways are.
ADDRESSES = {
    "zai-coding-plan": "https://api.z.ai/api/coding/paas/v4",
    "ollama-cloud": "https://ollama.com/v1",
    "lmstudio": "http://127.0.0.1:1234/v1",
}
# Whose API each of its client packages speaks. Any other may ignore its base URL, or have its own API.
PACKAGES = {
    "@ai-sdk/anthropic": "anthropic",
    "@ai-sdk/google": "gemini",
    "@ai-sdk/azure": "azure",
    "@openrouter/ai-sdk-provider": "openai",
    **{
        f"@ai-sdk/{name}": "openai"
        for name in ("openai-compatible", "openai", "groq", "mistral", "xai", "togetherai", "cerebras")
    },
}
# The formats of its built-in providers that Brake's descriptors don't give. Vercel's has its own API.
FORMATS = {
    BEDROCK: "bedrock",
    AZURE: "azure",
    VERTEX: "vertex",
    VERTEX_CLAUDE: "vertex",
    "minimax": "anthropic",
    "vercel": "",
}
# Where its own plugin for a subscription login sends calls, whatever the base URL.
SUBSCRIPTIONS = {"openai": "https://chatgpt.com"}
AWS_LOGINS = (
    *("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
)
GOOGLE_PROJECTS = ("GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCP_PROJECT", "GCLOUD_PROJECT")
GOOGLE_LOCATIONS = ("GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "VERTEX_LOCATION")


class Providers:
    def __init__(
        self, layers: Layers, logins: dict[str, Any], env: Environment, connection: Connection
    ) -> None:
        self.layers = layers
        self.logins = logins
        self.env = env
        self.connection = connection
        self.prefixes = {OWN_NAMES.get(each, each): each for each in connection.model_providers}

    def enabled(self, chosen: str) -> list[str]:
        """Those that the user has set up. Naming any other would make it a default."""
        configured = self.layers.merged("provider")
        known = (*self.prefixes, VERTEX_CLAUDE, *ADDRESSES)
        names = [name for name in known if name in configured or self._has_login(name, name == chosen)]
        allowed, barred = (
            self.layers.merged().get(f"{which}_providers") for which in ("enabled", "disabled")
        )
        return [
            name
            for name in dict.fromkeys([*names, *configured])
            if (not isinstance(allowed, list) or name in allowed)
            and (not isinstance(barred, list) or name not in barred)
        ]

    def options(self, name: str) -> dict[str, str]:
        """What to put in a provider's `options`. Raises if its calls could not be metered."""
        format, (key_variable, has_own_key) = self._format(name), self._key(name)
        gateway = self._gateway(name)
        if gateway.value:
            url = gateway.through(self.connection, format, key_variable)
        else:
            url = self._usual_address(name, format)
        options = {"baseURL": url, **({"endpoint": url} if name == BEDROCK else {})}
        prefix = self.prefixes.get(name)
        lends = key_variable if gateway.value else prefix in self.connection.lendable and not has_own_key
        if lends and format not in ("bedrock", "vertex"):  # There, a key would replace its login.
            options["apiKey"] = self.connection.key
        return options

    def _has_login(self, name: str, is_chosen: bool) -> bool:
        if name in self.logins:
            return True
        if name == BEDROCK:
            return bool(self._first(*AWS_LOGINS))
        if name in (VERTEX, VERTEX_CLAUDE):
            return bool(self._first(*GOOGLE_PROJECTS))
        if name == AZURE:
            return bool(self._first("AZURE_RESOURCE_NAME"))
        lendable = self.prefixes.get(name) in self.connection.lendable
        return (
            lendable
            or bool(self._first(self._usual_key_variable(name)))
            or (is_chosen and name == "lmstudio")
        )

    def _format(self, name: str) -> str:
        prefix, package = self.prefixes.get(name), self.layers.get("provider", name, "npm").value
        format = FORMATS.get(name, self.connection.model_providers[prefix]["format"] if prefix else "openai")
        if package and format not in ("bedrock", "vertex"):
            format = PACKAGES.get(package, "")
        models = self.layers.merged("provider", name, "models").values()
        addresses = filter(None, (table(model, "provider").get("api") for model in models))
        if self._is_subscription(name) and not catches(self.connection, SUBSCRIPTIONS.get(name, "")):
            reason = "A plugin handles its subscription login, and may send calls anywhere. Use an API key."
        elif not format:
            reason = 'Its client speaks an API of its own. Set its "npm" to "@ai-sdk/openai-compatible".'
        elif not all(catches(self.connection, str(url)) for url in addresses):
            reason = "One of its models has an address of its own. Give that model a provider of its own."
        else:
            return "ollama" if name in ("ollama", "lmstudio") and format == "openai" else format
        raise self._unmetered(name, reason)

    def _is_subscription(self, name: str) -> bool:
        return table(self.logins, name).get("type") == "oauth"

    def _key(self, name: str) -> tuple[str, bool]:
        """The variable from which it would take a key that only Brake has now, and whether it has its own."""
        written = self.layers.get("provider", name, "options", "apiKey").value
        headers = map(str, self.layers.merged("provider", name, "options", "headers").values())
        names = re.findall(r"\{env:(\w+)\}", " ".join([written, *headers]))
        saved = self._with_variables(written) or str(table(self.logins, name).get("key") or "")
        if is_own_key(saved) or self._is_subscription(name):
            return "", True
        if not written:
            listed = self.layers.merged("provider", name).get("env")
            names += map(str, listed) if isinstance(listed, list) else [self._usual_key_variable(name)]
        borrowed = (
            each for each in names if each != "BRAKE_KEY" and self.env.get(each) == self.connection.key
        )
        return next(borrowed, ""), any(is_own_key(self.env.get(each, "")) for each in names)

    def _usual_key_variable(self, name: str) -> str:
        facts = self.connection.model_providers.get(self.prefixes.get(name, ""))
        return OWN_KEY_VARIABLES.get(name) or (facts["key_variable"] if facts else "")

    def _gateway(self, name: str) -> Setting:
        places = [("options", "endpoint")] * (name == BEDROCK) + [("options", "baseURL"), ("api",)]
        for place in places:
            if (found := self.layers.get("provider", name, *place)).value:
                return found._replace(value=self.expanded(found))
        if name == AZURE:
            found = self.layers.get("provider", name, "options", "resourceName")
            saved = table(self.logins, name, "metadata").get("resourceName")
            resource = self.expanded(found) or str(saved or "") or self._first("AZURE_RESOURCE_NAME")
            if re.fullmatch(r"[\w-]+", resource):
                url = f"https://{resource}.openai.azure.com/openai/v1"
                return Setting(url, found.source or THE_ENVIRONMENT, found.in_project)
        return Setting("" if name in self.prefixes else ADDRESSES.get(name, ""), "opencode")

    def _usual_address(self, name: str, format: str) -> str:
        url = self.connection.url
        if name == BEDROCK:
            region = self._option(name, "region") or self._first("AWS_REGION") or "us-east-1"
            return f"{url}/bedrock/{region}"
        if name in (VERTEX, VERTEX_CLAUDE):
            project = self._option(name, "project") or self._first(*GOOGLE_PROJECTS)
            location = self._option(name, "location") or self._first(*GOOGLE_LOCATIONS)
            if name == VERTEX:
                place = f"projects/{project}/locations/{location or 'us-central1'}"
                return f"{url}/vertex/v1beta1/{place}/publishers/google"
            place = f"projects/{project}/locations/{location or 'global'}"
            return f"{url}/vertex/v1/{place}/publishers/anthropic/models"
        if name not in self.prefixes:
            raise self._unmetered(name, "Brake does not know its address. Give it as options.baseURL.")
        # It expects the version at the end of a base URL, where the official SDKs add it.
        version = {"gemini": "/v1beta", "azure": "/openai/v1"}.get(format, "/v1")
        return f"{url}/{self.prefixes[name]}{version}"

    def _option(self, name: str, option: str) -> str:
        return self.expanded(self.layers.get("provider", name, "options", option))

    def _first(self, *variables: str) -> str:
        return next(filter(None, map(self.env.get, variables)), "")

    def _with_variables(self, text: str) -> str:
        return re.sub(r"\{env:([^}]+)\}|\$\{([^}]+)\}", lambda it: self.env.get(it[1] or it[2], ""), text)

    def expanded(self, setting: Setting) -> str:
        """With `{env:NAME}` and `{file:PATH}` replaced, as opencode does when it loads a file."""

        def content(match: re.Match[str]) -> str:
            path = re.sub("^~(?=/)", lambda _: home(self.env), match[1])
            try:
                with open(os.path.join(os.path.dirname(setting.source), path), encoding="utf-8-sig") as file:
                    return file.read().strip()
            except (OSError, ValueError):
                raise unmetered(f"opencode as {setting.source} sets it up", f"Cannot read {path}.") from None

        return re.sub(r"\{file:([^}]+)\}", content, self._with_variables(setting.value))

    def _unmetered(self, name: str, advice: str) -> Exception:
        source = self.layers.get("provider", name).source
        return unmetered(f"opencode on the provider {name!r}" + (f" in {source}" if source else ""), advice)
