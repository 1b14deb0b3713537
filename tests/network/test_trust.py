"""A company's CA is trusted wherever an agent would find it, and a TLS failure says what to set."""

import ssl

import pytest

from brake.core import trust_roots
from tests.support.certificates import Authority
from tests.support.origin import Origin

VARIABLES = (
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
)


@pytest.fixture
def origin_of(serve):
    return lambda authority: serve(Origin(tls=authority.server_context("127.0.0.1")))


def test_every_named_ca_and_the_systems_are_trusted_at_once(sender, origin_of, tmp_path, monkeypatch):
    authorities = {variable: Authority(tmp_path) for variable in VARIABLES}
    for variable, authority in authorities.items():
        monkeypatch.setenv(variable, str(authority.path))
    (folder := tmp_path / "certs").mkdir()
    (folder / "README").write_text("Not a certificate")
    monkeypatch.setenv("SSL_CERT_DIR", f"{tmp_path / 'gone'}:{folder}")
    authorities |= {"SSL_CERT_DIR": Authority(folder), "system": Authority(tmp_path)}
    monkeypatch.setattr(trust_roots, "_SYSTEM_BUNDLES", [authorities["system"].path])
    origins = {name: origin_of(authority) for name, authority in authorities.items()}
    assert [name for name, origin in origins.items() if sender.send(origin.url).status != 200] == []
    bundle = trust_roots.roots_pem()
    assert all(authority.path.read_bytes() in bundle for authority in authorities.values())
    assert b"PRIVATE KEY" not in bundle


@pytest.mark.parametrize("kind", ["no key usage", "intermediate"])
def test_a_ca_as_companies_make_them_is_trusted(sender, origin_of, tmp_path, monkeypatch, kind):
    parent = Authority(tmp_path) if kind == "intermediate" else None
    authority = Authority(tmp_path, key_usage=kind != "no key usage", parent=parent)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority.path))
    assert sender.send(origin_of(authority).url).status == 200


@pytest.mark.parametrize("start", ["\ufeff", "# Société's root\n"])
def test_a_pem_file_saved_on_windows_is_read(sender, origin_of, trusted, start):
    trusted.path.write_bytes((start + trusted.path.read_text()).replace("\n", "\r\n").encode())
    assert sender.send(origin_of(trusted).url).status == 200


@pytest.mark.parametrize(("fault", "words"), [("missing", "cannot be read"), ("DER", "is not PEM")])
def test_a_ca_file_that_cannot_be_used_is_named(sender, origin_of, trusted, fault, words):
    der = ssl.PEM_cert_to_DER_cert(trusted.path.read_text())
    trusted.path.unlink() if fault == "missing" else trusted.path.write_bytes(der)
    result = sender.send(origin_of(trusted).url)
    assert (result.sent, f"NODE_EXTRA_CA_CERTS names a file that {words}" in result.text) == (False, True)


def test_a_variable_left_over_from_another_tool_stops_nothing(sender, origin_of, trusted, monkeypatch):
    monkeypatch.setenv("AWS_CA_BUNDLE", "/no/such/file.pem")
    assert sender.send(origin_of(trusted).url).status == 200


def test_each_tls_failure_is_unsent_and_says_what_to_do(sender, serve, trusted, tmp_path):
    contexts = {
        "Set SSL_CERT_FILE": Authority(tmp_path).server_context("127.0.0.1"),
        "for another host": trusted.server_context("other.test"),
        "has expired": trusted.server_context("127.0.0.1", expired=True),
    }
    for words, context in contexts.items():
        origin = serve(Origin(tls=context))
        result = sender.send(origin.url)
        assert (result.sent, origin.requests) == (False, [])
        assert words in result.text


def test_plain_http_builds_no_tls_context(sender, serve):
    assert sender.send(serve(Origin()).url).status == 200
    assert trust_roots._roots.cache_info().currsize == 0
