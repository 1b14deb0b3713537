"""A session's certificate authority. Its key exists only in this process's memory."""

import os
import secrets
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address, ip_network

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_CLOCK_SKEW = timedelta(days=1)
_LIFETIME = timedelta(days=365)  # A session may run for months, and some verifiers refuse over 398 days.
_KEY_USES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement"),
    *("key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)


class Authority:
    def __init__(self, names: Iterable[str]) -> None:
        """It can vouch only for these addresses, these names and their subdomains."""
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._made = datetime.now(UTC)
        # Verifiers find an issuer by its name, and a bundle may have the CAs of several sessions.
        self._name = _subject(f"Brake session CA {secrets.token_hex(6)}")
        certificate = (
            self._builder(self._name, self._key.public_key(), "key_cert_sign", "crl_sign")
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_constraints(names), critical=True)
            .sign(self._key, hashes.SHA256())
        )
        self.pem = certificate.public_bytes(Encoding.PEM)

    def server_context(self, host: str) -> ssl.SSLContext:
        """With a new certificate for that host, which has a key of its own."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            self._builder(_subject("Brake session"), key.public_key(), "digital_signature")
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with (
            _readable_once(certificate.public_bytes(Encoding.PEM)) as certificate_path,
            _readable_once(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())) as key_path,
        ):
            context.load_cert_chain(certificate_path, key_path)
        return context

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePublicKey, *uses: str
    ) -> x509.CertificateBuilder:
        """With the extensions that strict verifiers, such as Python's from 3.13, insist on."""
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key)
            .serial_number(x509.random_serial_number())
            .not_valid_before(self._made - _CLOCK_SKEW)
            .not_valid_after(self._made + _LIFETIME)
            .add_extension(x509.KeyUsage(**{use: use in uses for use in _KEY_USES}), critical=True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
            .add_extension(issuer, critical=False)
        )


def _subject(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.DNSName | x509.IPAddress:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _constraints(hosts: Iterable[str]) -> x509.NameConstraints:
    """A kind of name that constraints do not mention is allowed in full, so both kinds are mentioned."""
    names = [_alternative_name(host) for host in hosts]
    domains = [name for name in names if isinstance(name, x509.DNSName)] or [x509.DNSName("invalid")]
    addresses = [x509.IPAddress(ip_network(name.value)) for name in names if isinstance(name, x509.IPAddress)]
    every_address = [x509.IPAddress(ip_network(each)) for each in ("0.0.0.0/0", "::/0")]
    return x509.NameConstraints([*domains, *addresses], None if addresses else every_address)


@contextmanager
def _readable_once(data: bytes) -> Iterator[str]:
    """A path to a pipe, since `ssl` loads keys only from paths. The data is far less than a pipe holds."""
    reader, writer = os.pipe()
    try:
        with open(writer, "wb") as pipe:
            pipe.write(data)
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
