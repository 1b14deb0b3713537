"""The variables that bring a program's HTTPS to the gate, and make it trust the session's CA."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from brake.agents.connection import NO_PROXY_VARIABLES
from brake.core import no_proxy
from brake.core.trust_roots import certificates_in, roots_pem

# Each of these replaces a program's roots, so its file has all of the user's as well as the session's CA.
ALL_ROOTS = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE")
# Each of these adds to a program's own roots. Its file stays small, since every start reads it.
EXTRA_ROOTS = ("NODE_EXTRA_CA_CERTS", "DENO_CERT")
# It outranks SSL_CERT_FILE, so it matters only if the user has set it.
CODEX_ROOTS = "CODEX_CA_CERTIFICATE"

_PLAIN_HTTP_PROXIES = ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")
# Some Node libraries read npm's names first.
_EXEMPTIONS = (*NO_PROXY_VARIABLES, "npm_config_no_proxy", "NPM_CONFIG_NO_PROXY")


def for_trust(environ: Mapping[str, str], ca_pem: bytes, folder: Path) -> dict[str, str]:
    """Writes the files that the variables name to `folder`."""
    bundle = folder / "roots.pem"
    bundle.write_bytes(roots_pem() + ca_pem)
    variables = dict.fromkeys([*ALL_ROOTS, *({CODEX_ROOTS} & environ.keys())], str(bundle))
    for name in EXTRA_ROOTS:
        own = b""
        with suppress(OSError):  # It is unset, or left over from another tool.
            own = b"".join(certificates_in(Path(os.path.expanduser(environ.get(name, "")))))
        extra = folder / (f"{name.lower()}.pem" if own else "ca.pem")
        extra.write_bytes(ca_pem + own)  # First, since Node stops reading at a broken certificate.
        variables[name] = str(extra)
    return variables


def for_proxy(environ: Mapping[str, str], gate_url: str) -> dict[str, str]:
    """A copy of the user's HTTPS_PROXY under a tool's own name, such as npm's, is replaced too."""
    own = {environ.get("HTTPS_PROXY"), environ.get("https_proxy")}
    copies = [name for name in environ if name.lower().endswith("_https_proxy") and environ[name] in own]
    spellings = [name for name in environ if name.lower() == "https_proxy"]
    names = ["HTTPS_PROXY", "https_proxy", *spellings, *copies]
    return dict.fromkeys(names, gate_url) | {"NODE_USE_ENV_PROXY": "1"}


def for_plain_http(environ: Mapping[str, str], gate_url: str) -> dict[str, str]:
    """Puts the gate in place of the user's proxy for plain HTTP, if there is one."""
    return {name: gate_url for name in _PLAIN_HTTP_PROXIES if environ.get(name)}


def without_exemptions(environ: Mapping[str, str], watched: Collection[str], gate_url: str) -> dict[str, str]:
    """`environ`, less each entry of NO_PROXY that some client would take to cover a `watched` host.

    Brake reads the user's own NO_PROXY, so those hosts still go around the user's proxy. Plain HTTP to them
    must too, so once an entry is gone it comes through the gate as well.
    """
    kept = {name: no_proxy.without(environ[name], watched) for name in _EXEMPTIONS if name in environ}
    if any(no_proxy.entries(kept[name]) != no_proxy.entries(environ[name]) for name in kept):
        kept |= for_plain_http(environ, gate_url)
    return {**environ, **kept}
