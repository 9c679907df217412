import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from approvals.fleet.models import DeviceCode
from audit.models import Record
from frontend.api.devices import SignInsBegun
from frontend.pages.devices import CodeThrottle
from policies.tenants.enrolment import enrol
from policies.tenants.models import Token


def begin(host="laptop", org="", **meta):
    asked = {"host": host, "org": org}
    return APIClient().post("/api/v1/device-codes", asked, format="json", **meta)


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
    told = script.get("/api/v1/connection").json()
    assert told.pop("script_version") and told == standing | {"hold_seconds": 120}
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
    assert [begin(HTTP_X_FORWARDED_FOR=f"192.0.2.{n}").status_code for n in range(3)][1:] == [
        201,
        429,
    ]


def test_behind_a_proxy_one_stranger_does_not_use_up_everyones_sign_ins(db, monkeypatch, settings):
    monkeypatch.setattr(SignInsBegun, "rate", "1/min")
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    statuses = [begin(HTTP_X_FORWARDED_FOR=f"192.0.2.{n}").status_code for n in (1, 1, 2)]
    assert statuses == [201, 429, 201]


def test_only_the_organization_that_was_named_can_see_or_answer_a_code(browser, owner):
    begun = begin(org="rival", REMOTE_ADDR="192.0.2.7").json()
    form = {"code": begun["user_code"]}
    assert browser.get("/device", form).status_code == 400
    assert browser.post("/device", form).status_code == 400

    enrol("rival", "core", owner.email)
    page = browser.get("/device", form).text
    assert "Connect to rival" in page and "Connect to acme" not in page
    assert "192.0.2.7" in page
    assert browser.post("/device", form | {"org": "acme"}).status_code == 400
    assert claim(begun)["state"] == "pending"
    browser.post("/device", form | {"org": "rival"})
    assert claim(begun)["token"]
    assert Token.objects.get().member.organization.slug == "rival"


def test_codes_cannot_be_guessed_at_speed(browser, monkeypatch):
    monkeypatch.setattr(CodeThrottle, "rate", "2/min")
    right = {"code": begin().json()["user_code"], "org": "acme"}
    assert browser.get("/device", {"code": "BBBB-BBBB"}).status_code == 400
    assert browser.post("/device", right | {"code": "BBBB-BBBB"}).status_code == 400
    assert browser.post("/device", right).status_code == 429
