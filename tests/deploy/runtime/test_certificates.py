from datetime import UTC, datetime
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store
from django.core.exceptions import ValidationError

from deploy.runtime import certificates


def read(path):
    return x509.load_pem_x509_certificate(path.read_bytes())


def test_a_later_certificate_is_trusted_by_those_who_trusted_the_first(tmp_path):
    trusted = Store([read(certificates.local(tmp_path, []).authority)])
    later = certificates.local(tmp_path, ["gate.test"])
    policy = PolicyBuilder().store(trusted).time(datetime.now(UTC))
    for name in (x509.DNSName("gate.test"), x509.IPAddress(ip_address("127.0.0.1"))):
        assert len(policy.build_server_verifier(name).verify(read(later.chain), [])) == 2
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.iterdir())


def test_files_that_would_not_serve_are_refused_with_the_cause(tmp_path, monkeypatch):
    good = certificates.local(tmp_path, [])
    assert certificates.given(good.chain, good.key).authority is None
    monkeypatch.setattr(certificates, "LEAF_DAYS", 0.5)
    old = certificates.local(tmp_path / "old", [])
    for chain, key, cause in (
        (good.chain, old.key, "its own key"),
        (good.key, good.chain, "must be a PEM certificate"),
        (good.chain, tmp_path / "gone", "gone cannot be read"),
        (old.chain, old.key, "expired on"),
    ):
        with pytest.raises(ValidationError, match=cause):
            certificates.given(chain, key)
