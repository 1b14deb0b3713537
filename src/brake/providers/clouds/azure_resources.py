"""Finds the Azure resource that serves a call. Claude's may be another than that of OpenAI's models."""

import re
from collections.abc import Mapping

from brake.core.errors import BrakeError
from brake.providers.builtin.azure import CLAUDE_RESOURCE_VARIABLE, CLAUDE_URL_VARIABLE, OPENAI_URL_VARIABLES
from brake.providers.clouds.variables import named_urls

_CLAUDE = "/anthropic"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,62}")
_URL = re.compile(r"https?://[\w.:\[\]-]+(?:/[^\s?#]*)?")
_AZURE_URL = re.compile(
    rf"https://({_NAME.pattern})\.(?:openai|services\.ai|cognitiveservices)\.azure\.com(?=/|$)", re.IGNORECASE
)
# What people copy along with a gateway's address, and what a call's own path has again.
_API_ROOT = re.compile(r"(?<!/)/(?:openai(?:/v1|/deployments/[^/]+)?|anthropic(?:/v1)?|models)$")
_BRAKES_OWN = re.compile(r"//[^/]+/azure(?:/|$)")
_DOUBLED = re.compile(r"(?:/openai(?:/v1)?(?=/openai/)|/anthropic(?:/v1)?(?=/anthropic/))")


def resource_of(host: str) -> str | None:
    """The resource that one of Azure's hosts serves, or None for any other host."""
    found = _AZURE_URL.fullmatch(f"https://{host}")
    return found[1] if found else None


def whole_path(path: str) -> str:
    """A call's path as Azure has it, for a client whose base URL lacks the API's root or repeats it."""
    if doubled := _DOUBLED.match(path):
        return path[doubled.end() :]
    if path.startswith("/v1/"):
        return (_CLAUDE if path.startswith("/v1/messages") else "/openai") + path
    return path


class Resources:
    def __init__(self, chosen: str, environ: Mapping[str, str]) -> None:
        """`chosen` is the base URL of the settings, which serves every call, or one variable's."""
        chosen = chosen.rstrip("/")

        def named(*variables: str) -> list[str]:
            # A shell that is set up for Brake's clients may start Brake too, which must not call itself.
            urls = named_urls(environ, *variables)
            return [url for url in urls if url == chosen or not _BRAKES_OWN.search(url)]

        for_openai, for_claude = named(*OPENAI_URL_VARIABLES), named(CLAUDE_URL_VARIABLE)
        resource = environ.get(CLAUDE_RESOURCE_VARIABLE, "").strip()
        self._faults: dict[bool, str] = {}
        if chosen and chosen not in (*for_openai, *for_claude):
            for_openai, for_claude, resource = [chosen], [], ""
        if resource and not for_claude:
            for_claude = [f"https://{resource}.services.ai.azure.com{_CLAUDE}"]
            if not _NAME.fullmatch(resource):
                for_claude = []
                self._faults[True] = f"{CLAUDE_RESOURCE_VARIABLE} must be a resource's name, such as my-team"
        if for_claude and not _URL.fullmatch(for_claude[0]):
            self._faults[True] = f"{CLAUDE_URL_VARIABLE} is not an http or https address"
        if for_openai and not (_AZURE_URL.match(for_openai[0]) or _URL.fullmatch(for_openai[0])):
            fault = f"{' or '.join(OPENAI_URL_VARIABLES)} is not an http or https address"
            self._faults = {False: fault} | ({} if for_claude else {True: fault}) | self._faults
        self._claude = for_claude[0] if for_claude else ""
        # One Foundry resource serves every maker's models, but a gateway for Claude is for Claude alone.
        shared = for_openai or [url for url in for_claude if _AZURE_URL.match(url)]
        self._shared = _origin(shared[0]) if shared else ""

    def has(self, host: str) -> bool:
        """Whether that host serves one of the resources that the user has named."""
        named = (_AZURE_URL.match(url) for url in (self._claude, self._shared))
        return resource_of(host) in {found[1].lower() for found in named if found}

    def address(self, path: str) -> tuple[str, str]:
        """The base URL for a call, and the path to send under it."""
        is_claude = path.startswith(f"{_CLAUDE}/")
        if fault := self._faults.get(is_claude):
            raise BrakeError("invalid_request", f"brake: {fault}.")
        if is_claude and self._claude and not _AZURE_URL.match(self._claude):
            return self._claude, path.removeprefix(_CLAUDE)
        base_url = self._claude if is_claude and self._claude else self._shared
        if not base_url:
            variable = CLAUDE_RESOURCE_VARIABLE if is_claude else OPENAI_URL_VARIABLES[0]
            raise BrakeError(
                "invalid_request",
                "brake: Brake does not know which Azure resource to call.",
                advice=f"The user can set {variable} for Brake, or providers.azure.baseUrl in its settings.",
            )
        if is_claude and (found := _AZURE_URL.match(base_url)):
            base_url = f"https://{found[1]}.services.ai.azure.com"  # A resource's other hosts lack Claude.
        return base_url, path


def _origin(url: str) -> str:
    """Azure's portal shows whole routes and projects' addresses, of which only the host counts."""
    found = _AZURE_URL.match(url)
    return found[0] if found else _API_ROOT.sub("", url)
