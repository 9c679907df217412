"""A service account's life on a running service, through a real browser."""

from tests.support import hooks
from tests.support.browsers import complaints_of, expect
from tests.support.programs import eventually
from tests.support.services import Account

LS = hooks.bash("ls")


def test_ci_and_the_siem_feed_go_on_when_their_admin_leaves(service, new_page):
    owner = service.bootstrap(email="owner@example.com")
    admin = service.bootstrap("acme", "web", "admin@example.com", "--role", "admin", "--org-wide")
    body = {"name": "siem", "kind": "api", "service_team": "web"}
    siem = Account(service, "acme", "", admin.api("tokens", "POST", json=body).json()["token"], "")
    complaints = complaints_of(page := new_page())
    page.goto(admin.login_url)
    page.goto(f"{service.url}/orgs/acme/tokens")
    page.get_by_role("link", name="Convert siem").click()
    page.get_by_label("audit:read").check()
    page.get_by_role("button", name="Convert").click()
    page.get_by_label("Name", exact=True).fill("ci")
    page.get_by_label("Send hook events").check()
    page.get_by_label("The token expires").select_option("90")
    page.get_by_role("button", name="Make account").click()
    old = Account(service, "acme", page.locator("#secret").inner_text(), "", "")
    assert old.hook(LS).json() == {}
    page.get_by_role("link", name="Rotate ci").click()
    page.get_by_label("The old token stops").select_option("At once")
    page.get_by_role("button", name="Rotate").click()
    expect(page.get_by_text("It works until")).to_be_visible()
    ci = Account(service, "acme", page.locator("#secret").inner_text(), "", "")
    assert complaints == []

    assert owner.api(f"people/{admin.api('me').json()['id']}", "DELETE").status_code == 204
    eventually(lambda: "gate.token" in admin.hook(LS).text)
    assert (ci.hook(LS).json(), "gate.token" in old.hook(LS).text) == ({}, True)
    assert siem.api("freezes", "POST", json={"scope": "organization"}).status_code == 403
    eventually(lambda: sum(one["person"] == "ci" for one in siem.listed("decisions")) == 2)

    def tokens():
        return [token for one in owner.listed("service-accounts") for token in one["tokens"]]

    eventually(lambda: [bool(token["last_used_at"]) for token in tokens()] == [True] * 3)
    assert not service.logged_an_error, service.output
