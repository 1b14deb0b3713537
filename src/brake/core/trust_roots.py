"""Which certificate authorities Brake trusts: the system's, and those that the user's variables name.

An agent behind a company's TLS gateway works because one of these variables names the company's CA. Brake
makes the agent's connections for it, so it has to trust the same.
"""

import os
import re
import ssl
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

CA_FILE_VARIABLES = (
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
)
CA_FOLDERS_VARIABLE = "SSL_CERT_DIR"

# A Python from conda or uv brings roots of its own, which lack what an administrator added to the system's.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_PEM_BLOCK = re.compile(rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]+-----END [A-Z ]+-----")

# OpenSSL's X509_V_ERR codes.
_OUT_OF_DATE = (9, 10)
_WRONG_NAME = (62, 64)


class _Roots(NamedTuple):
    context: ssl.SSLContext
    files: list[Path]
    problems: list[str]


def tls_context() -> ssl.SSLContext:
    """For every connection that Brake makes. It is built on first use, which takes tens of milliseconds."""
    return _roots().context


def roots_pem() -> bytes:
    """The trusted certificates that are in files, as one bundle for code that takes no context."""
    # Every session waits for this. So OpenSSL checks only the user's files, of which a broken one would
    # spoil the whole bundle.
    roots = _Roots(_empty_context(), _system_bundles(), [])
    _load_named(roots)
    return b"".join(dict.fromkeys(block for file in roots.files for block in certificates_in(file)))


def certificates_in(file: Path) -> list[bytes]:
    """Without whatever else the file holds, such as a private key."""
    return [block + b"\n" for block in _PEM_BLOCK.findall(file.read_bytes())]


def explain_tls_failure(error: BaseException) -> str:
    """Sentences that give the cause of a failed handshake, and what to set."""
    if not isinstance(error, ssl.SSLCertVerificationError):
        reason = str(getattr(error, "reason", None) or "no reason given").lower().replace("_", " ")
        return (
            f"The TLS handshake failed ({reason}). Check that the address takes https://, "
            "and set HTTPS_PROXY if this network needs a proxy."
        )
    if error.verify_code in _OUT_OF_DATE:
        return "Its TLS certificate has expired or is not valid yet. Check this machine's clock."
    if error.verify_code in _WRONG_NAME:
        return (
            "Its TLS certificate is for another host. Check the address, "
            "and set HTTPS_PROXY if this network needs a proxy."
        )
    cause = f"Its TLS certificate is not trusted ({error.verify_message})."
    advice = "Set SSL_CERT_FILE or NODE_EXTRA_CA_CERTS to a PEM file with its CA, and start Brake again."
    return " ".join((cause, *_roots().problems, advice))


@cache
def _roots() -> _Roots:
    roots = _Roots(_empty_context(), [], [])
    _load_named(roots)
    for bundle in _system_bundles():
        with suppress(OSError):
            _load_file(roots, bundle)
    if folder := ssl.get_default_verify_paths().openssl_capath:
        roots.context.load_verify_locations(capath=folder)
    return roots


def _system_bundles() -> list[Path]:
    paths = map(os.path.realpath, (ssl.get_default_verify_paths().openssl_cafile, *_SYSTEM_BUNDLES))
    return [Path(path) for path in dict.fromkeys(paths) if os.path.isfile(path) and os.access(path, os.R_OK)]


def _load_named(roots: _Roots) -> None:
    """A file that cannot be used stops nothing, as its variable may be left over from another tool."""
    for variable, path in _named_paths():
        try:
            _load(roots, Path(os.path.expanduser(path)))
        except ssl.SSLError:
            roots.problems.append(f"{variable} names a file that is not PEM certificates.")
        except OSError as error:
            roots.problems.append(f"{variable} names a file that cannot be read ({error.strerror}).")


def _empty_context() -> ssl.SSLContext:
    """Not `create_default_context`: from Python 3.13 it refuses a CA with no key-usage extension."""
    context: ssl.SSLContext
    if sys.platform == "darwin":
        # For the keychain. On Linux truststore would only read the system's bundle anew for each connection.
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Companies often hand out an intermediate CA.
    context.set_alpn_protocols(["http/1.1"])
    return context


def _named_paths() -> list[tuple[str, str]]:
    named = [(variable, os.environ.get(variable, "")) for variable in CA_FILE_VARIABLES]
    folders = os.environ.get(CA_FOLDERS_VARIABLE, "").split(os.pathsep)
    named += [(CA_FOLDERS_VARIABLE, folder) for folder in folders]
    return [(variable, path) for variable, path in named if path]


def _load(roots: _Roots, path: Path) -> None:
    if not path.is_dir():
        _load_file(roots, path)
        return
    for file in filter(Path.is_file, path.iterdir()):
        with suppress(OSError):  # A folder of certificates may hold other files too.
            _load_file(roots, file)


def _load_file(roots: _Roots, path: Path) -> None:
    file = Path(os.path.realpath(path))
    if file not in roots.files:
        roots.context.load_verify_locations(cafile=file)
        roots.files.append(file)
