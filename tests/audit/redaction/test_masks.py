import base64
import hashlib
import json
import re
import textwrap

import pytest

from audit.redaction.masks import Masker, issued_masks
from audit.redaction.redactor import Redactor
from tests.support.hooks import AWS_KEY, GITHUB_TOKEN

RANDOM = base64.b64encode(hashlib.shake_128(b"masks").digest(1202)).decode()
LETTERS, HEX = re.sub(r"\W", "", RANDOM), hashlib.sha256(b"masks").hexdigest()
BEGIN, END = "-----BEGIN " + "RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
LINES = textwrap.wrap(RANDOM[-172:], 64)


def masked(value):
    return Masker(Redactor("org"), lambda: False, lambda steps: True).masked(value)


def outline(value):
    return re.sub(r"\[masked:[\w-]+:\w{10}\]", "§", masked(value))


def jwt(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "HS256"}, claims))
    return ".".join([*(base64.urlsafe_b64encode(p).decode().strip("=") for p in parts), HEX[:43]])


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("TOKEN=§,region=eu\n", GITHUB_TOKEN),
        ("\x1b[1m§\x1b[0m", AWS_KEY),
        ("https://x:§@github.com/a/b.git", GITHUB_TOKEN),
        ("bot: §", "xoxb" + f"-123456789012-1234567890123-{LETTERS[:24]}"),
        ("§", "sk" + f"_live_{LETTERS[:24]}"),
        ("MAILGUN=§", "key" + f"-{HEX[:32]}"),
        ("Authorization: Bearer §\n", jwt({"sub": "ann"})),
        ("aws_secret_access_key = §\n", RANDOM[:40]),
        ("aws_secret_access_key = §\n", f"/{RANDOM[:39]}"),
        ("SECRET_KEY='§'", "k2(v9#q4m^7z)x1c8&b5n3@w6r0=t"),
        ("SECRET_KEY=§\r\n", HEX),
        ('{"client_secret": "§"}', LETTERS[:32]),
        ("DATABASE_URL=postgres://app:§@db.internal/app\nlogin failed for §.", "Tr0ub4dor-93x"),
        ("export DB_PASSWORD='§'", "q7Rv2LxW9k!"),
        ("a\n§\nb", "\n".join([BEGIN, *LINES, END])),
        ('{"private_key": "§\\n"}', "\\n".join([BEGIN, *LINES, END])),
    ],
)
def test_only_the_secret_is_replaced(text, secret):
    assert outline(text.replace("§", secret)) == text


@pytest.mark.parametrize(
    "text",
    [
        f"{BEGIN}\n§\n§\n§\nNext File\n",
        f"a.pem:1:{BEGIN}\na.pem:2:§\na.pem:3:§\na.pem:4:§\na.pem:5:{END}\n",
        f'KEY = ("{BEGIN}\\n"\n  "§\\n"\n  "§\\n"\n  "§\\n"\n  "{END}")',
    ],
)
def test_what_stands_between_a_keys_lines_is_kept(text):
    assert outline(text.replace("§", "{}").format(*LINES)) == text


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX[:40]}\nsha256:{HEX}\nid: 3f2b8c1e-9d4a-4f6b-8a2c-7e5d1b9c0a34",
        f'"integrity": "sha512-{RANDOM[:20]}/{AWS_KEY}+{RANDOM[:40]}=="',
        f"cache-key-{HEX[:32]} CACHE_KEY={HEX} GPG_KEY={HEX[:40].upper()}",
        f'{{"nextPageToken": "{LETTERS[:40]}", "csrf_token": "{LETTERS[:32]}"}}',
        f"https://bucket.example.net/a?X-Amz-Signature={HEX}",
        "AKIA" + "IOSFODNN7EXAMPLE wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        *(
            "ghp" + f"_{body}"
            for body in ("x" * 36, "0" * 36, "abcdefghijklmnopqrstuvwxyz0123456789")
        ),
        "xoxb" + "-your-bot-token sk" + f"_test_{LETTERS[:24]}",
        "hf" + "_downloadModelWeightsWithRetriesEnabled",
        "def f(\n    token: x25519.X25519PrivateKey,\n)\nt.Token=t.a1B2c3=t.d4E5f6,g7=h8",
        jwt({"sub": "1234567890", "name": "John Doe"}),
        "postgres://postgres:postgres@localhost/app\nDB_PASSWORD=changeme\nPASSWORD=password123",
        'password = "correct horse"\ntoken = get_token(user)\nsecret: my-app-secret-2\n',
        f'if text.startswith("{BEGIN}\\nMII"):\n    return load(text)\n',
    ],
)
def test_hashes_ids_and_samples_survive(text):
    assert masked(text) == text


def test_fields_are_known_by_name_and_images_are_left():
    image = {"type": "image", "data": f"{RANDOM[:1200]}{GITHUB_TOKEN.replace('_', '')}/{AWS_KEY}/"}
    given = [{"password": LETTERS[:20]}, {"name": "API_TOKEN", "value": LETTERS[20:50]}, image]
    found = masked(given)
    assert LETTERS[:20] not in str(found[0]) and LETTERS[20:50] not in str(found[1])
    assert found[2] == image


def test_only_the_organization_knows_its_masks():
    mask = masked(GITHUB_TOKEN)
    assert masked(f"TOKEN={mask}") == f"TOKEN={mask}"
    assert [len(list(issued_masks(org, mask.encode()))) for org in ("org", "other")] == [1, 0]
