import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from approvals.fleet.models import DeviceCode
from audit.models import Record
from frontend.api.devices import SignInsBegun
from policies.tenants.enrolment import enrol
from policies.tenants.models import Token


def begin(host="laptop"):
    return APIClient().post("/api/v1/device-codes", {"host": host}, format="json")


def claim(begun):
    secret = {"device_code": begun["device_code"]}
    return APIClient().post("/api/v1/device-codes/claim", secret, format="json").json()


@pytest.fixture
def browser(client, owner):
    client.force_login(owner.user)
    return client


def test_an_approved_code_gives_its_persons_token_once(browser, owner, api_as):
    begun = begin("<b>mac</b>").json()
    typed = f" {begun['user_code'].lower().replace('-', ' ')} "
    assert "&lt;b&gt;mac" in browser.get("/device", {"code": typed}).text
    assert claim(begun) == {"state": "pending", "token": ""}
    assert claim({"device_code": begun["user_code"]})["state"] == "expired"
    assert "Approved" in browser.post("/device", {"code": typed, "org": "acme"}).text
    assert browser.post("/device", {"code": typed, "org": "acme"}).status_code == 400

    script = APIClient(headers={"Authorization": f"Bearer {claim(begun)['token']}"})
    assert claim(begun) == {"state": "expired", "token": ""}
    assert Record.objects.get(event="token.issued").person == owner.email
    standing = {"org": "acme", "person": owner.email, "team": "web", "on_error": "pass"}
    assert script.get("/api/v1/connection").json() == standing | {"hold_seconds": 120}
    assert script.get("/api/v1/orgs/acme/coverage").status_code == 401
    assert api_as(owner).get("/api/v1/connection").status_code == 401
    assert script.delete("/api/v1/connection").status_code == 204
    assert script.get("/api/v1/connection").status_code == 401


def test_no_token_comes_of_a_refused_expired_or_foreign_approval(browser):
    enrol("rival", "core", "rival@example.com")
    begun = begin().json()
    form = {"code": begun["user_code"]}
    assert APIClient().post("/device", form | {"org": "acme"}).url.startswith("/sign-in")
    assert browser.post("/device", form | {"org": "rival"}).status_code == 404
    browser.post("/device", form)
    assert claim(begun)["state"] == "refused"

    begun = begin().json()
    browser.post("/device", {"code": begun["user_code"], "org": "acme"})
    DeviceCode.objects.update(expires_at=timezone.now())
    assert claim(begun)["state"] == "expired"
    assert not Token.objects.exists()


def test_strangers_cannot_fill_the_table(db, monkeypatch):
    monkeypatch.setattr(SignInsBegun, "rate", "2/min")
    assert [begin().status_code for _ in range(3)] == [201, 201, 429]
