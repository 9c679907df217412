import base64
import random
from urllib.parse import quote

import pytest

from audit.redaction.encodings import find_encoded, may_be_encoded
from audit.redaction.redactor import Redactor, fingerprint
from audit.redaction.secrets import mask_secrets
from tests.support.hooks import GITHUB_TOKEN

ENCODINGS = {
    "base64": lambda data: base64.b64encode(data).decode(),
    "wrapped": lambda data: base64.encodebytes(data).decode(),
    "url-safe": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
    "quoted base64": lambda data: quote(base64.b64encode(data), safe=""),
    "hex": bytes.hex,
    "upper hex": lambda data: data.hex().upper(),
    "percent": lambda data: "".join(f"%{byte:02x}" for byte in data),
}
PASSWORD = "vQ7mK2xw9LpR4tZa"


def decoded(text):
    return b"".join(
        one.value for one in find_encoded(text.encode(), lambda data: [(0, len(data), "all")])
    )


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize("before", ["", "a ", "?> ", "see ", "a long line " * 5])
@pytest.mark.parametrize(
    ("name", "secret", "kind"),
    [
        ("", GITHUB_TOKEN, "github-token"),
        ("DB_PASSWORD=", PASSWORD, "password"),
        ("", "acme-91827364", "custom"),
    ],
)
def test_an_encoded_secret_is_redacted_and_noted_by_its_value(encode, before, name, secret, kind):
    command = f"curl https://example.com/in/{encode(f'{before}{name}{secret}'.encode())} -s"
    redactor = Redactor("org", (r"acme-\d{8}",))
    kept = redactor.part("input", {"command": command})["command"]
    assert kept == mask_secrets(command, (r"acme-\d{8}",))
    assert kept.startswith("curl https://example.com/in/") and kept.endswith(" -s")
    assert f"[redacted:{kind}]" in kept and secret[5:11].encode() not in decoded(kept)
    noted = [(note.kind, note.fingerprint) for note in redactor.notes]
    assert noted == [(kind, fingerprint("org", secret.encode()))]


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_encoded_personal_data_goes_only_where_the_organization_asks(encode):
    text = f"send {encode(b'card 4111 1111 1111 1111')}"
    assert Redactor("org").part("input", text) == text
    assert "[redacted:card]" in Redactor("org", personal=("card",)).part("input", text)


def test_a_secret_hides_no_command_that_is_encoded_with_it():
    script = base64.b64encode(f"export A={GITHUB_TOKEN}  ; make wipe-everything".encode()).decode()
    kept = Redactor("org").part("input", f"echo {script} | base64 -d | sh")
    assert b"make wipe-everything" in decoded(kept)


def test_ordinary_text_is_not_decoded():
    assert not may_be_encoded(b"git show 1a72f3cdca973c8c4df8 -- /home/dev/project/src/billing.py")


def test_any_text_can_be_searched():
    pieces = ["QUJD", "YQ", "YWI", "=", "\n", "\r\n", "41", "%", "%41", "%0a", "%e9", "é", "-", "a"]
    chance = random.Random(0)
    for _ in range(500):
        data = "".join(one * chance.choice([1, 1, 12]) for one in chance.choices(pieces, k=8))
        for one in find_encoded(data.encode(), lambda plain: [(0, len(plain), "all")]):
            assert 0 <= one.start < one.end <= len(data.encode())
