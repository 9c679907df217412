import time
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone
from rest_framework.test import APIClient

from approvals.fleet import issuers, tasks
from approvals.fleet.models import Job
from approvals.fleet.subjects import check_pattern, fits
from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, Token
from tests.support import hooks
from tests.support.issuers import SUBJECT, Issuer
from tests.support.programs import eventually

RULES = "/api/v1/orgs/acme/trust-rules"
GITHUB, GITLAB = "https://token.actions.githubusercontent.com", "https://gitlab.com"
OWN = "https://git.example.com"


@pytest.fixture
def issuer(settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
    with Issuer() as running:
        yield running


@pytest.fixture
def trust(issuer, owner, api_as):
    enrol("acme", "ci", "dev@example.com", Role.DEVELOPER)

    def trust(**changes):
        rule = {"name": "builds", "team": "ci", "subject": "repo:acme/*", "audience": "hookgate"}
        return api_as(owner).post(RULES, rule | {"issuer": issuer.url} | changes, format="json")

    return trust


def trade(id_token, org="acme"):
    return APIClient().post("/api/v1/job-tokens", {"org": org, "id_token": id_token}, format="json")


@pytest.mark.parametrize(
    ("at", "pattern"),
    [
        *((GITHUB, one) for one in ("*", "repo:*", "repo:*/shop:*", "repo:acme*", "*:acme/*")),
        *((GITHUB, one) for one in ("environment:prod", "job_workflow_ref:acme/x/*", "repo:/*")),
        (GITLAB, "project_path:*:ref_type:branch:ref:main"),
        (GITLAB, "project_id:1*"),
        *((OWN, one) for one in ("*", "repo:*", "project_path:a*")),
    ],
)
def test_a_pattern_that_a_strangers_repository_fits_is_refused(at, pattern):
    with pytest.raises(ValidationError):
        check_pattern(at, pattern)


@pytest.mark.parametrize(
    ("at", "pattern", "subject", "other"),
    [
        (GITHUB, "repo:Acme/*", SUBJECT, "repo:acme-2/shop:ref:refs/heads/main"),
        (GITHUB, SUBJECT, SUBJECT, SUBJECT.replace("main", "Main")),
        (GITHUB, "repo:acme@1/*", "repo:acme@1/shop@2:pull_request", "repo:acme@12/shop@2:x"),
        (GITLAB, "project_path:acme/*:ref:[a]?", "project_path:acme/b/c:ref:[a]?", "x"),
        (OWN, "nightly", "nightly", "nightly-2"),
    ],
)
def test_a_narrow_pattern_fits_its_own(at, pattern, subject, other):
    check_pattern(at, pattern)
    assert (fits(subject, pattern), fits(other, pattern)) == (True, False)


def test_a_job_is_judged_under_its_rules_team_until_its_token_ends(trust, issuer, gate, owner):
    trust(name="all", team="web")
    trust(subject="repo:acme/shop:*", issuer=issuer.url + "/", minutes=5)
    id_token = issuer.token()
    gate.token = trade(id_token, "ACME").json()["token"]
    record = gate.record(gate.post(hooks.bash("ls")))
    assert (record.team, record.person, record.verdict) == ("ci", "builds", "pass")
    assert record.identity == {"method": "ci-job", "by": "builds", "subject": SUBJECT, "run": "42"}
    assert Record.objects.get(event="job.admitted").summary == SUBJECT
    job = APIClient(headers={"Authorization": f"Bearer {gate.token}"})
    assert job.get("/api/v1/orgs/acme/decisions").status_code == 403
    token = Job.objects.get().token
    assert round((token.expires_at - token.created_at) / timedelta(minutes=1)) == 5

    Token.objects.filter(pk=token.pk).update(expires_at=timezone.now())
    tasks.expire()
    eventually(lambda: token.digest not in gate.app.snapshots.callers)
    assert not Token.objects.filter(pk=token.pk).exists()
    assert "traded already" in trade(id_token).json()["detail"]
    Job.objects.update(keep_until=timezone.now())
    tasks.expire()
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("subject", "status"),
    [
        *(
            (one, 403)
            for one in (SUBJECT, "repo:ACME/shop:ref:*", "repo:acme/*:ref:refs/heads/main")
        ),
        *((one, 201) for one in ("repo:acme/*", "repo:acme/shop-2:*", "repo:acme/toys:*:main")),
    ],
)
def test_a_teams_admin_takes_no_jobs_from_another_team(trust, issuer, api_as, subject, status):
    trust(subject="repo:acme/shop:*")
    admin = api_as(enrol("acme", "toys", "lead@example.com", Role.ADMIN))
    rule = {"name": "mine", "team": "toys", "issuer": issuer.url, "audience": "hookgate"}
    assert admin.post(RULES, rule | {"subject": subject}, format="json").status_code == status
    assert trade(issuer.token()).json()["team"] == "ci"


def test_a_token_that_is_not_the_trusted_one_gets_nothing(trust, issuer):
    trust()
    now, old = int(time.time()), issuer.key
    issuer.rotate()
    other, issuer.key = issuer.key, old
    trust(name="again", subject="repo:acme/x")  # reads the keys under their new id
    changes = [
        *({"aud": "else"}, {"aud": None}, {"aud": {}}, {"iss": issuer.url + "/else"}),
        *({"sub": "repo:rival/shop:x"}, {"sub": None}, {"sub": "repo:acme/\0"}),
        *({"exp": now - 3600}, {"exp": None}, {"exp": 10**30}, {"exp": []}, {"nbf": now + 3600}),
        *({"key": other}, {"algorithm": "none"}, {"algorithm": "HS256", "key": "k" * 32}),
    ]
    for token in ["a.b.c", "é", *(issuer.token(**one) for one in changes)]:
        assert trade(token).status_code == 403, token
    assert trade(issuer.token(), "rival").status_code == 403
    assert not Job.objects.exists()
    once = issuer.token(aud=["else", "hookgate"], jti=None)
    assert [trade(once).status_code for _ in range(2)] == [201, 403]


def test_keys_are_cached_and_read_again_for_a_new_one(trust, issuer, monkeypatch):
    trust()
    monkeypatch.setattr(issuers, "REST", 3600)
    issuer.status = 503
    assert trade(issuer.token()).status_code == 201
    issuer.rotate()
    assert trade(issuer.token()).status_code == 403
    assert issuer.asked.count("/keys") == 1
    monkeypatch.setattr(issuers, "REST", 0)
    assert trade(id_token := issuer.token()).status_code == 503
    issuer.status = 200
    assert trade(id_token).status_code == 201


def test_a_bad_rule_names_its_field(trust, settings):
    assert trust().status_code == 201
    for bad in ({"subject": "repo:*"}, {"issuer": "github"}, {"team": "none"}, {"minutes": 0}):
        assert trust(name="b", **bad).json()["fields"].keys() == bad.keys()
    assert "exists already" in trust(name="b").json()["detail"]
    settings.HOOKGATE_OUTBOUND_ALLOW = ""
    assert "not a public address" in trust(name="b", subject="x").json()["detail"]


def test_removing_a_rule_ends_its_jobs(trust, issuer, owner, api_as):
    rule, api = trust().json(), api_as(owner)
    job = APIClient(headers={"Authorization": f"Bearer {trade(issuer.token()).json()['token']}"})
    assert api.get("/api/v1/orgs/acme/service-accounts").json()["results"] == []
    assert (
        api.post(f"/api/v1/orgs/acme/tokens/{Job.objects.get().token_id}/rotate").status_code == 403
    )
    assert job.get("/api/v1/connection").status_code == 200
    assert api.delete(f"{RULES}/{rule['id']}").status_code == 204
    assert job.get("/api/v1/connection").status_code == 401
    assert trade(issuer.token()).status_code == 403
