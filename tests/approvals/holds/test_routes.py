"""The same steps through the API and the pages."""

from approvals.holds.models import Approval, Channel, Freeze, Report, RuleException
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.hooks import bash, decision

API, PAGES = "/api/v1/orgs/acme", "/orgs/acme"


def test_the_review_queue_keeps_its_contract(gate, api_as, dev, reviewer):
    gate.post(bash("deploy prod"))
    api, rival = api_as(reviewer), api_as(enrol("rival", "web", "rival@example.com"))
    (row,) = api.get(f"{API}/approvals?state=pending").json()["results"]
    assert (row["state"], row["rule"], row["session"]) == ("pending", "deploys", "s1")
    url = f"{API}/approvals/{row['id']}"
    peer = api_as(enrol("acme", "web", "peer@example.com", Role.DEVELOPER))
    assert peer.get(f"{API}/approvals").json()["results"] == []
    for client, path, status in (
        (api_as(dev), f"{url}/approve", 403),
        (peer, f"{url}/approve", 403),
        (peer, f"{url}/reject", 403),
        (rival, f"{url}/approve", 404),
        (rival, f"{url}/approve".replace("acme", "rival"), 404),
    ):
        assert client.post(path).status_code == status
    assert api.get(f"{url}/approve").status_code == 405
    assert (
        api.post(f"{url}/approve", "[" * 5000, content_type="application/json").status_code == 400
    )
    assert api.post(f"{url}/approve", {"minutes": 10**6}, format="json").status_code == 400

    approved = api.post(f"{url}/approve", {"note": "Fine."}, format="json").json()
    assert (approved["state"], approved["votes"][0]["note"]) == ("approved", "Fine.")
    assert [api.post(f"{url}/{step}").status_code for step in ("approve", "reject")] == [409, 409]
    assert api.get(f"{API}/approvals?state=pending").json()["results"] == []
    assert api.get(f"{API}/approval-figures").json()["results"][0]["approved"] == 1


def test_exceptions_reports_freezes_and_channels_by_api(gate, api_as, owner, dev, settings):
    settings.HOOKGATE_SENDS_EMAIL = True
    mine, theirs = api_as(dev), api_as(owner)
    record = str(gate.record(gate.post(bash("wipe"))).id)

    def made(client, path, body):
        response = client.post(f"{API}/{path}", body, format="json")
        assert response.status_code == 201, response.json()
        assert client.get(f"{API}/{path}").json()["results"][0]["id"] == response.json()["id"]
        return f"{API}/{path}/{response.json()['id']}"

    url = made(mine, "exceptions", {"rule": "banned", "reason": "Why.", "decision": record})
    assert mine.post(f"{url}/approve").status_code == 403
    granted = theirs.post(f"{url}/approve").json()
    assert (granted["standing"], granted["approver"]) == ("active", owner.email)
    assert mine.post(f"{url}/revoke").json()["state"] == "revoked"

    url = made(mine, "reports", {"decision": record})
    assert mine.post(f"{url}/confirm").status_code == 403
    assert theirs.post(f"{url}/confirm").json()["state"] == "confirmed"
    assert theirs.post(f"{url}/save-as-test").json()["saved_in"] == "house"

    url = made(theirs, "freezes", {"scope": "team", "target": "web", "reason": "Why."})
    assert [mine.delete(url).status_code, theirs.delete(url).status_code] == [403, 204]
    assert theirs.get(f"{API}/freezes?active=true").json()["results"] == []

    url = made(theirs, "channels", {"kind": "email", "team": "web"})
    assert [mine.post(f"{url}/test").status_code, theirs.post(f"{url}/test").status_code] == [
        403,
        200,
    ]
    assert [mine.delete(url).status_code, theirs.delete(url).status_code] == [404, 204]


def test_a_request_shows_the_whole_call_and_a_visit_decides_nothing(gate, client, reviewer):
    gate.record(gate.post(bash("make earlier-step")))
    gate.post(bash("deploy '<b>\u200b\x1b' " + "x" * 40_000))
    url = f"{PAGES}/approvals/{Approval.objects.get().id}"
    client.force_login(reviewer.user)
    page = client.get(f"{url}?action=0")
    for shown in ("&lt;b&gt;", "U+200B", "U+001B", "not the whole call", "make earlier-step"):
        assert shown in page.text
    assert Approval.objects.get().state == "pending"

    poll = {"path": f"{url}?version={page.context['version']}", "headers": {"HX-Request": "true"}}
    assert client.get(**poll).status_code == 204
    assert client.post(url, {"action": "60"}).status_code == 302
    assert client.get(**poll).status_code == 200
    assert Approval.objects.get().lasting
    assert client.post(url, {"action": "reject"}).status_code == 409
    assert "deploys" in client.get(f"{PAGES}/approvals/rules").text


def test_the_page_behind_a_denial_leads_to_an_exception_and_a_report(gate, client, owner, dev):
    record = gate.record(gate.post(bash("ls && wipe cache")))
    denial = f"{PAGES}/decisions/{record.id}"
    client.force_login(dev.user)
    assert f"{denial}/exception" in client.get(denial).text
    suggested = {"command": "wipe cache $"}
    assert client.post(f"{denial}/exception", {"hours": 24}).status_code == 400
    exception = client.post(f"{denial}/exception", {**suggested, "hours": 24, "reason": "Why."}).url
    report = client.post(f"{denial}/report", {"comment": "It is only a cache."}).url
    assert client.post(exception, {"action": "grant"}).status_code == 403

    client.force_login(owner.user)
    assert "wipe cache $" in client.get(f"{PAGES}/exceptions").text
    assert "only a cache" in client.get(f"{PAGES}/reports").text
    assert "End it now" in client.post(exception, {"action": "grant"}, follow=True).text
    client.post(report, {"action": "confirm"})
    assert "policy export house" in client.post(report, {"action": "save"}, follow=True).text
    gate.catch_up()
    assert decision(gate.post(bash("wipe cache"))) == "pass"


def test_freezes_and_channels_by_page_and_nothing_for_another_tenant(
    gate, client, owner, dev, api_as, settings
):
    settings.HOOKGATE_SENDS_EMAIL = True
    record = gate.record(gate.post(bash("deploy")))
    api_as(dev).post(f"{API}/exceptions", {"rule": "banned", "reason": "Why."}, format="json")
    api_as(dev).post(f"{API}/reports", {"decision": record.id}, format="json")
    client.force_login(owner.user)
    form = {"scope": "person", "target": "nobody@example.com", "reason": "Why."}
    assert "no such person" in client.post(f"{PAGES}/freezes", form).text
    assert (
        "Froze dev@"
        in client.post(f"{PAGES}/freezes", form | {"target": dev.email}, follow=True).text
    )
    assert "whoever can decide" in client.post(f"{PAGES}/channels", {"kind": "email"}).text

    models = {
        "approvals": Approval,
        "exceptions": RuleException,
        "reports": Report,
        "channels": Channel,
    }
    paths = [f"{name}/{model.objects.get().id}" for name, model in models.items()]
    lift = f"freezes/{Freeze.objects.get().id}/lift"
    client.force_login(enrol("rival", "web", "rival@example.com").user)
    for org in ("acme", "rival"):
        for path in (
            *paths,
            lift,
            f"decisions/{record.id}/exception",
            f"decisions/{record.id}/report",
        ):
            assert client.post(f"/orgs/{org}/{path}", {"action": "remove"}).status_code == 404

    client.force_login(owner.user)
    assert "Nothing is frozen" in client.post(f"{PAGES}/{lift}", follow=True).text
    assert (
        "Nobody is notified"
        in client.post(f"{PAGES}/{paths[-1]}", {"action": "remove"}, follow=True).text
    )
