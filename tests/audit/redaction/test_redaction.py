import json
import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.redaction.logs import WithoutSecrets
from audit.redaction.redactor import PART_LIMIT, Redactor
from tests.support.hooks import AWS_KEY, GITHUB_TOKEN

PRIVATE_KEY = (
    "-----BEGIN " + "RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA\nabc\n-----END RSA PRIVATE KEY-----"
)
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJlLWhlcmU"


def redact(value, org="org"):
    redactor = Redactor(org)
    return redactor.part("input", value), redactor


@pytest.mark.parametrize(
    ("template", "secret", "kind"),
    [
        ("first\n{} last", AWS_KEY, "aws-access-key"),
        ("git clone https://{}@example.com/a", GITHUB_TOKEN, "github-token"),
        ("export GITHUB_TOKEN={}", GITHUB_TOKEN, "github-token"),
        ("key: {}", "sk-ant" + "-api03-" + "aB3_" * 10, "anthropic-key"),
        ("use {} now", "sk-proj" + "-" + "Zx9-" * 10 + "q", "openai-key"),
        ("{}", "xoxb" + "-123456789012-abcdefABCDEF", "slack-token"),
        ("{}", "sk_live" + "_" + "a1B2" * 6, "stripe-key"),
        ("{}", "hgh_" + "a" * 43, "hookgate-token"),
        ("cat <<E\n{}\nE", PRIVATE_KEY, "private-key"),
        ("echo '{}", PRIVATE_KEY[:45], "private-key"),
        ("token is {}", JWT, "jwt"),
        ("psql postgres://app:{}@db.example.com/shop", "p@ss:w0rd", "url-password"),
        ("redis://:{}@cache", "hunter2", "url-password"),
        ('curl -H "Authorization: Bearer {}" example.com', "abc.def", "auth-header"),
        ("curl -H 'X-Api-Key: {}' example.com", "hunter2", "auth-header"),
        ("curl -H 'Cookie: {}' example.com", "sid=hunter2; a=b", "auth-header"),
        ("curl -s -u admin:{} example.com", "hunter2", "password"),
        ("PGPASSWORD={} psql -U postgres", "postgres", "password"),
        ("DB_PASS='{}' ./run", "two words", "password"),
        ("login --password={} --user me", "hunter2", "password"),
        ("login --api-key {} --user me", "hunter2", "password"),
        ("mysql -u root -p{} shop", "hunter2", "password"),
        ("sshpass -p {} ssh -p 22 host", "hunter2", "password"),
        ("curl 'example.com/?access_token={}&page=2'", "hunter2", "password"),
        ('{{"client_secret": "{}", "id": 1}}', "hunter2", "password"),
        ('curl -d "{{\\"password\\": \\"{}\\"}}"', "hunter2", "password"),
        ("SECRET_KEY = '{}'", "hunter2", "password"),
        ("db:\n  password: {}\n  port: 1", "hunter2", "password"),
        ("[default]\r\naws_secret_access_key = {}\r\n", "wJalr/K7MDENG+bPx", "password"),
        ("STRIPE_KEY={} node pay.js", "hunter2", "password"),
        ("DB_PASSWORD_PROD={} ./run", "hunter2", "password"),
        ("PASS={} ./run", "hunter2", "password"),
        ("ENV API_TOKEN {}", "hunter2", "password"),
        ("<password>{}</password>", "hunter2", "password"),
        ("- name: DB_PASSWORD\n  value: {}\n", "hunter2", "password"),
        ("Server=db;Uid=sa;Pwd={};", "hunter2", "password"),
        ("ConvertTo-SecureString '{}' -AsPlainText", "hunter2", "password"),
        ("openssl enc -pass pass:{} -in a", "hunter2", "password"),
        ("keytool -list -storepass {}", "hunter2", "password"),
        ("sqlcmd -U sa -P {} -Q 'select 1'", "hunter2", "password"),
        ("gh secret set DEPLOY --body '{}'", "hunter2", "password"),
        ("htpasswd -bc users ann {}", "hunter2", "password"),
        ("echo {} | docker login -u me --password-stdin", "hunter2", "password"),
        ("ALTER ROLE app LOGIN PASSWORD '{}';", "hunter2", "password"),
        ("git clone https://{}@example.com/a", "a1b2" * 10, "url-password"),
        ("{}", "lin_api" + "_" + "a1B2" * 10, "linear-key"),
        ("curl example.com/bot{}/getMe", "123456789" + ":AA" + "b" * 33, "telegram-token"),
        ("CREATE USER a IDENTIFIED BY '{}';", "hunter2", "password"),
    ],
)
def test_only_the_secret_is_taken_out(template, secret, kind):
    redacted, redactor = redact({"command": template.format(secret)})
    assert redacted == {"command": template.format(f"[redacted:{kind}]")}
    assert [(note.kind, note.part) for note in redactor.notes] == [(kind, "input")]


@pytest.mark.parametrize(
    "text",
    [
        "git commit -m 'fix the password reset token flow'",
        'PGPASSWORD="$DB_PASSWORD" psql && curl -H "Authorization: Bearer $TOKEN" example.com',
        "export API_KEY=$(cat key.txt) TOKEN=${CI_TOKEN} OLDPWD=/tmp PWD=/srv",
        "docker login --password-stdin && mysql -u root -p shop && mkdir -p a/b",
        "run --max-tokens 4096 --token-file ./t",
        "password = get_password()\ntoken: str\nsecret = None\nlogin(token=token, a=1)",
        "api_key = os.environ['API_KEY']\nif token == 'x': pass",
        "git checkout 3f786850e387550fdab836ed7e6dc881de23001b task-runner-configuration-service",
        "ssh://git@example.com:22/a.git http://localhost:8000/@me",
        "sort_key=name BYPASS=cache PYTHONPATH=src SSH_KEY_FILE=id ./run",
        'echo "$TOKEN" | docker login -u me --password-stdin',
        "grep -r 'BEGIN RSA PRIVATE KEY' .",
    ],
)
def test_what_is_not_a_secret_keeps_its_meaning(text):
    redacted, redactor = redact(text)
    assert (redacted, redactor.notes) == (text, [])


def test_a_field_or_flag_can_name_a_secret():
    value = {"env": {"apiKey": "abc", "max_tokens": "many"}, "argv": ["--token", "xyz", "go"]}
    assert redact(value)[0] == {
        "env": {"apiKey": "[redacted:password]", "max_tokens": "many"},
        "argv": ["--token", "[redacted:password]", "go"],
    }
    assert redact({AWS_KEY: 1})[0] == {"[redacted:aws-access-key]": 1}


def test_a_known_secret_is_taken_out_where_nothing_gives_it_away():
    _, redactor = redact("PASSWORD=hunter2 ./run")
    assert redactor.part("output", "using hunter2.") == "using [redacted:password]."
    assert redactor.derived({"path": "/tmp/hunter2"}) == {"path": "/tmp/[redacted:password]"}


def test_a_fingerprint_is_stable_within_one_organization_only():
    prints = [redact(AWS_KEY, org)[1].notes[0].fingerprint for org in ("a", "a", "b")]
    assert prints[0] == prints[1] != prints[2]


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.integers(-60, 20), st.sampled_from(["x", "é"]))
def test_a_cut_never_leaves_part_of_a_secret(offset, filler):
    count = (PART_LIMIT + offset) // len(filler.encode())
    text = f"{filler * count} {GITHUB_TOKEN} {'y' * 50_000}"
    redacted, redactor = redact(text)
    assert "ghp" not in redacted
    assert redacted.endswith("[clipped]")
    assert redactor.clipped["input"]["size"] == len(text.encode()) + 2
    assert [note.kind for note in redactor.notes] == ["github-token"]


def test_any_shape_of_large_value_is_kept_small():
    deep = "x" * 50_000
    for _ in range(200):
        deep = [deep]
    for value in (deep, ["word"] * 100_000, {str(n): "x" * 500 for n in range(5000)}):
        redacted, redactor = redact(value)
        assert len(json.dumps(redacted)) < 4 * PART_LIMIT
        assert "input" in redactor.clipped


def test_the_log_is_redacted_too():
    error = ValueError(f"bad {AWS_KEY}")
    record = logging.makeLogRecord(
        {"msg": "at %s", "args": ("redis://:hunter2@x",), "exc_info": (ValueError, error, None)}
    )
    WithoutSecrets().filter(record)
    assert logging.Formatter().format(record) == (
        "at redis://:[redacted:url-password]@x\nValueError: bad [redacted:aws-access-key]"
    )


def test_a_secret_is_taken_out_of_the_fields_before_the_one_that_gives_it_away():
    value = {"description": "log in with hunter2", "command": "PGPASSWORD=hunter2 psql"}
    assert "hunter2" not in json.dumps(redact(value)[0])


def test_a_number_or_a_named_value_can_be_a_secret():
    value = {"password": 918273, "port": 5432, "env": [{"name": "API_TOKEN", "value": "xyz"}]}
    hidden = "[redacted:password]"
    assert redact(value)[0] == {
        "password": hidden,
        "port": 5432,
        "env": [{"name": "API_TOKEN", "value": hidden}],
    }


def test_an_organizations_patterns_are_taken_out_too():
    redactor = Redactor("org", (r"^acme_[0-9a-f]{8}$", r'pin "(?P<secret>\d+)"'))
    value = {"a": ["x\nacme_0123abcd\ny"], "b": 'unlock pin "4821" now', "c": "acme_01"}
    assert redactor.part("input", value) == {
        "a": ["x\n[redacted:custom]\ny"],
        "b": 'unlock pin "[redacted:custom]" now',
        "c": "acme_01",
    }
