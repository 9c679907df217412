"""Expiry, last use and rotation."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from approvals.gate import snapshot
from approvals.gate.snapshot import Snapshots
from audit.ingest.entries import to_microseconds
from policies.tenants.last_use import HookUses
from policies.tenants.models import Token
from policies.tenants.rotation import rotate_token
from policies.tenants.service_accounts import create_account
from policies.tenants.tokens import digest, issue_token
from tests.support import hooks
from tests.support.forms import forms_in

API, LS, DAY = "/api/v1/orgs/acme", hooks.bash("ls"), timedelta(days=1)


def bearing(secret):
    return APIClient(headers={"Authorization": f"Bearer {secret}"})


@pytest.fixture
def two_days_on(monkeypatch):
    """Call it to move the clock of the gate's snapshot, and nothing else."""
    later = SimpleNamespace(time=lambda: time.time() + 2 * 86_400, monotonic=time.monotonic)
    return lambda: monkeypatch.setattr(snapshot, "time", later)


def test_the_gate_ends_a_token_by_its_clock_alone(gate, owner, two_days_on):
    secret = issue_token(owner, "hook", "a", expires_at=timezone.now() + DAY, actor=owner)[1]
    assert "gate.token" not in gate.post(LS, token=secret).text
    gate.catch_up()
    saved = Snapshots(gate.folder / "snapshots")  # as after a restart without the database
    saved.load_saved()
    assert (caller := saved.find(digest(secret)))
    two_days_on()
    assert "gate.token" in gate.post(LS, token=secret).text
    assert saved.now(caller) is None
    assert "gate.token" not in gate.post(LS).text


def test_the_api_refuses_an_expired_token(owner, api_as):
    body = {"name": "a", "kind": "api", "expires_at": timezone.now() + DAY}
    made = api_as(owner).post(f"{API}/tokens", body, format="json").json()
    assert bearing(made["token"]).get(f"{API}/me").status_code == 200
    Token.objects.filter(id=made["id"]).update(expires_at=timezone.now())
    assert bearing(made["token"]).get(f"{API}/me").status_code == 401


def test_the_shipper_and_not_the_gate_notes_a_hook_tokens_use(gate):
    answer = gate.post(LS)
    assert Token.objects.get().last_used_at is None
    assert gate.record(answer).at == Token.objects.get().last_used_at


def test_a_busy_token_is_written_once_a_minute_and_never_backwards(
    owner, django_assert_num_queries
):
    token, uses, start = issue_token(owner, "hook", "a", actor=owner)[0], HookUses(), timezone.now()

    def after(seconds):
        at = to_microseconds(start + timedelta(seconds=seconds))
        return [SimpleNamespace(token_id=token.id, at=at)]

    with django_assert_num_queries(2):
        for seconds in (0, 30, 59, 60):
            uses(after(seconds))
    HookUses()(after(5))
    assert Token.objects.get().last_used_at == start + timedelta(seconds=60)


def test_an_api_tokens_use_is_noted(owner, api_as):
    (listed,) = api_as(owner).get(f"{API}/tokens").json()["results"]
    assert listed["last_used_at"]


def test_both_tokens_work_during_the_overlap_and_then_the_new_one(gate, two_days_on):
    new = rotate_token(old := Token.objects.get(), actor=old.member)[1]
    gate.catch_up()
    assert ["gate.token" in gate.post(LS, token=one).text for one in (None, new)] == [False, False]
    two_days_on()
    assert ["gate.token" in gate.post(LS, token=one).text for one in (None, new)] == [True, False]


def test_a_script_rotates_its_own_token_once_and_never_lengthens_it(owner):
    end = timezone.now() + DAY
    old, secret = issue_token(owner, "api", "a", expires_at=end, actor=owner)
    rotate, api = f"{API}/tokens/{old.id}/rotate", bearing(secret)
    for hours in (-1, 721, "nan", "soon"):
        assert api.post(rotate, {"overlap_hours": hours}, format="json").status_code == 400
    made = api.post(rotate, {"overlap_hours": 48}, format="json").json()
    assert bearing(made["token"]).get(f"{API}/me").status_code == 200
    assert Token.objects.get(id=old.id).expires_at == end
    assert Token.objects.get(id=made["id"]).expires_at == end
    assert api.post(rotate, {}, format="json").status_code == 400


@pytest.mark.parametrize("way", ["token", "account", "rotate token", "rotate account"])
def test_an_expiring_token_gets_no_token_that_outlasts_it(owner, way):
    end = timezone.now() + DAY
    api = bearing(issue_token(owner, "api", "a", expires_at=end, actor=owner)[1])
    lasting = issue_token(owner, "api", "b", actor=owner)[0]
    account = create_account("c", owner.team, ["scim"], expires_at=end + DAY, actor=owner)[0]
    path, body = {
        "token": ("tokens", {"name": "d", "kind": "hook"}),
        "account": ("service-accounts", {"name": "d", "scopes": ["scim"]}),
        "rotate token": (f"tokens/{lasting.id}/rotate", {}),
        "rotate account": (f"service-accounts/{account.id}/rotate", {}),
    }[way]
    refused = api.post(f"{API}/{path}", body | {"expires_at": end + DAY}, format="json")
    assert "your own token expires" in refused.json()["fields"]["expires_at"][0]
    made = api.post(f"{API}/{path}", body, format="json").json()
    assert Token.objects.get(digest=digest(made["token"])).expires_at == end


def test_the_pages_make_a_token_that_expires_and_rotate_it(owner, client):
    client.force_login(owner.user)
    client.post("/orgs/acme/tokens", {"name": "a", "kind": "api", "expires_at": "30"})
    old = Token.objects.get()
    assert round((old.expires_at - timezone.now()) / DAY) == 30
    form = forms_in(client.get(f"/orgs/acme/tokens/{old.id}/rotate"))[-1]
    secret = form.send(client, "Rotate", overlap_hours="0").context["secret"]
    assert bearing(secret).get(f"{API}/me").status_code == 200
    assert [one.prefix for one in client.get("/orgs/acme/tokens").context["tokens"]] == [secret[:8]]
