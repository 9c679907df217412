from playwright.sync_api import expect

from tests.support.hooks import FORBIDDEN, bash, decision
from tests.support.programs import eventually


def test_an_admin_follows_a_denial_and_puts_the_team_in_dry_run(service, new_page):
    account = service.bootstrap()
    account.hook(bash(FORBIDDEN))
    eventually(lambda: account.listed("decisions"))
    page, complaints = new_page(), []
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(account.login_url)
    page.get_by_role("link", name=FORBIDDEN).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Blocked")
    page.get_by_text("Trace").click()
    expect(page.get_by_role("row", name=f"run {FORBIDDEN}")).to_be_visible()

    page.get_by_role("link", name="Teams").click()
    page.get_by_role("link", name="web").click()
    page.get_by_label("Dry run", exact=True).check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    eventually(lambda: decision(account.hook(bash(FORBIDDEN))) == "pass")
    assert complaints == []
