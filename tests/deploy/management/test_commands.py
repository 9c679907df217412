import io
import json

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from audit.models import Record
from deploy import environment
from policies.models import StoredSet
from tests.audit.tampering import unguarded
from tests.support.hooks import PROJECT

POLICY = """name: payments
rules:
  - id: prod-apply
    effect: review
    reason: Production changes need a second person.
    match:
      command: terraform apply
    when: cwd.endsWith("/prod")
    tests:
      - {shell: "terraform -chdir=. apply", cwd: /repo/prod, expect: review}
"""


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def policy(action, *arguments):
    return run("policy", action, *arguments, "--org", "acme")


@pytest.fixture
def policy_file(tmp_path):
    path = tmp_path / "payments.yaml"
    path.write_text(POLICY)
    return path


def test_explain_needs_no_database(policy_file):
    shown = run("explain", "sudo git push -f")
    assert shown.startswith("Verdict: deny")
    assert "git.force-push" in shown
    assert run("explain", "ls").startswith("Verdict: pass")
    write = ["--tool", "Write", '{"file_path": "ruff.toml"}', "--cwd", PROJECT, "--json"]
    assert json.loads(run("explain", *write, "--seen", "ruff.toml"))["rule"] == "config.lint"
    trial = ["terraform apply", "--cwd", "/repo/prod", "--policy", policy_file]
    assert run("explain", *trial).startswith("Verdict: review")


def test_bootstrap_prints_fresh_tokens(db):
    options = ["--org", "acme", "--team", "web", "--email", "dev@example.com", "--json"]
    first, second = (json.loads(run("bootstrap", *options)) for _ in range(2))
    assert set(first) == {"hook_token", "api_token", "login_url"}
    assert not set(first.values()) & set(second.values())
    assert "/sign-in/hgl_" in run("link", "--org", "acme", "--email", "DEV@example.com")


def test_a_policy_goes_from_a_file_to_a_team_and_back(owner, policy_file):
    assert "Rules: 1. Tests: 1." in run("policy", "test", policy_file)
    assert policy("apply", policy_file, "--team", "web") == "payments@1 applies to web.\n"
    assert policy("export", "--team", "web") == POLICY
    explain = ["terraform apply", "--cwd", "/repo/prod", "--org", "acme", "--team", "web"]
    assert "review by prod-apply (payments@1)" in run("explain", *explain)

    policy_file.write_bytes(b"\xef\xbb\xbf" + POLICY.replace("\n", "\r\n").encode())
    assert policy("apply", policy_file) == "payments@1 applies to web.\n"

    policy_file.write_text(POLICY.replace("review", "deny"))
    assert "unpublished changes" in policy("apply", policy_file, "--draft")
    assert "+    effect: deny" in policy("diff", "--to", "draft")
    assert policy("publish", "--note", "tighter").startswith("payments@2")
    assert policy("history").splitlines()[0].endswith("command line  tighter")
    assert policy("rollback", "payments", "--to", "1") == "payments@3 applies to web.\n"
    assert policy("export") == POLICY
    assert "no team yet" in policy("unassign", "--team", "web")
    policy("assign", "--baseline")
    assert policy("list") == "payments@3 applies to every team, as a baseline.\n"


@pytest.mark.parametrize(
    ("source", "team", "message"),
    [
        (POLICY.replace("effect:", "efect:").encode(), "web", "(?is)line 4.*effect"),
        (POLICY.replace("/repo/prod", "/repo/dev").encode(), "web", "(?i)line 10"),
        (POLICY.encode("utf-16"), "web", "not UTF-8"),
        (POLICY.encode(), "wbe", "Its teams are: web"),
    ],
)
def test_a_refused_apply_stores_nothing(owner, policy_file, source, team, message):
    policy_file.write_bytes(source)
    with pytest.raises(CommandError, match=message):
        policy("apply", policy_file, "--team", team)
    assert not StoredSet.objects.exists()


def test_the_trail_is_exported_and_verified(owner):
    lines = [json.loads(line) for line in run("audit", "export", "--org", "acme").splitlines()]
    assert [line["event"] for line in lines[:3]] == [
        "organization.created",
        "team.created",
        "member.added",
    ]
    assert "is whole" in run("audit", "verify", "--org", "acme")
    with pytest.raises(CommandError, match="no organization 'acne'"):
        run("audit", "export", "--org", "acne")
    with unguarded():
        Record.objects.filter(seq=2).update(person="someone else")
    with pytest.raises(CommandError, match=lines[1]["id"]):
        run("audit", "verify", "--org", "acme")


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("URL", "hookgate.example.com", environment.public_url),
        ("DATABASE_URL", "mysql://app:hunter2@db/shop", environment.database),
        ("DATABASE_URL", "postgresql://app:hunter2@db:port/shop", environment.database),
        ("SECRET_KEY", "hunter2", environment.secret_key),
        ("REDIS_URL", "localhost:6379", lambda _: environment.redis_url()),
        ("RATE_LIMIT", "-1", lambda _: environment.rate_limit()),
    ],
)
def test_a_bad_setting_is_named_but_not_quoted(monkeypatch, tmp_path, name, value, read):
    monkeypatch.setenv(f"HOOKGATE_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=f"HOOKGATE_{name}") as caught:
        read(tmp_path)
    assert "hunter2" not in str(caught.value)


def test_the_migrations_match_the_models(db):
    assert "No changes detected" in run("makemigrations", "--check", "--dry-run")
