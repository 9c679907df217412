"""The certificate that `serve` speaks https with: the operator's, or one of its own making."""

import ssl
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from django.core.exceptions import ValidationError

AUTHORITY_DAYS = 3650
#: macOS refuses a server's certificate that lasts longer.
LEAF_DAYS = 824
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Certificate:
    chain: Path
    key: Path
    #: What agents must be told to trust, if the certificate is a local one.
    authority: Path | None = None


def given(chain: Path, key: Path) -> Certificate:
    """The operator's files, checked here because the server would only fail to start."""
    try:
        first = x509.load_pem_x509_certificate(chain.read_bytes())
        key.read_bytes()
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password=b"")
    except (ssl.SSLError, ValueError) as error:
        raise ValidationError(
            f"{chain} must be a PEM certificate, and {key} its own key, without a passphrase."
        ) from error
    except OSError as error:
        raise ValidationError(f"{error.filename} cannot be read: {error.strerror}.") from error
    if first.not_valid_after_utc < datetime.now(UTC):
        raise ValidationError(
            f"{chain} expired on {first.not_valid_after_utc:%Y-%m-%d}."
            " Agents would refuse it, and run unguarded."
        )
    return Certificate(chain, key)


def local(folder: Path, names: Iterable[str]) -> Certificate:
    """A new certificate for these names, from an authority that is made once and then kept.

    Agents trust the authority, so they need no change when the certificate does. Grok refuses a
    certificate that signs itself.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    authority, signing_key = folder / "ca.pem", folder / "ca-key.pem"
    if not (authority.exists() and signing_key.exists()):
        _make_authority(authority, signing_key)
    issuer = x509.load_pem_x509_certificate(authority.read_bytes())
    signer = serialization.load_pem_private_key(signing_key.read_bytes(), None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)

    key = ec.generate_private_key(ec.SECP256R1())
    alternatives = map(_alternative, dict.fromkeys([*names, *LOOPBACK_NAMES]))
    leaf = (
        _begin("Hookgate", key, LEAF_DAYS)
        .issuer_name(issuer.subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(alternatives), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
        .sign(signer, hashes.SHA256())
    )
    made = Certificate(folder / "cert.pem", folder / "key.pem", authority)
    _save(leaf, made.chain, key, made.key)
    return made


def _make_authority(path: Path, key_path: Path) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    # Trust stores look authorities up by name, so those of two services must differ.
    name = f"Hookgate local authority {x509.random_serial_number() % 16**8:08x}"
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    certificate = (
        _begin(name, key, AUTHORITY_DAYS)
        .issuer_name(_named(name))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .sign(key, hashes.SHA256())
    )
    _save(certificate, path, key, key_path)


def _begin(name: str, key: ec.EllipticCurvePrivateKey, days: int) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - timedelta(days=1)  # a laptop's clock can be behind
    return (
        x509.CertificateBuilder()
        .subject_name(_named(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + timedelta(days=days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _save(
    certificate: x509.Certificate, path: Path, key: ec.EllipticCurvePrivateKey, key_path: Path
) -> None:
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    for target, data in ((key_path, secret), (path, certificate.public_bytes(pem))):
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as file:
            file.write(data)
        Path(file.name).replace(target)
