"""A made-up certificate authority, such as a company's, and the certificates that it gives servers."""

import ssl
import uuid
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Authority:
    """`path` is its certificate. With `key_usage=False` it lacks that extension, as some real CAs do."""

    def __init__(self, folder, key_usage=True, parent=None):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Made-up CA {uuid.uuid4().hex[:8]}")
        extensions = [x509.BasicConstraints(ca=True, path_length=None)]
        if key_usage:
            extensions.append(x509.KeyUsage(True, False, False, False, False, True, True, False, False))
        self.certificate = (parent or self)._sign(self._name, self._key, extensions)
        self.path = self._save(self.certificate.public_bytes(PEM))

    def server_context(self, *hosts, expired=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server_file(*hosts, expired=expired))
        return context

    def server_file(self, *hosts, expired=False):
        """A certificate with its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        extensions = [
            x509.SubjectAlternativeName(map(_alternative_name, hosts)),
            x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]),
        ]
        certificate = self._sign(_name(hosts[0]), key, extensions, days=-1 if expired else 30)
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return self._save(certificate.public_bytes(PEM) + secret)

    def _sign(self, subject, key, extensions, days=30):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + timedelta(days=days),
        )
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        for extension in extensions + identifiers:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256())

    def _save(self, content):
        path = self._folder / f"{uuid.uuid4().hex[:8]}.pem"
        path.write_bytes(content)
        return path


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(host):
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
