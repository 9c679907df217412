from tests.support.browsers import PHONE, complaints_of, expect
from tests.support.hooks import FORBIDDEN, bash, decision, event
from tests.support.programs import eventually
from tests.support.sign_ins import PASSWORD


def test_an_admin_goes_from_the_first_sign_in_to_an_enforcing_team(service, new_page):
    complaints = complaints_of(page := new_page())
    account = service.bootstrap("fresh", "default")
    page.goto(account.login_url)
    page.get_by_role("link", name="Choose a password").click()
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Save password").click()
    expect(page.get_by_text("0 of 4 done")).to_be_visible()
    expect(page.get_by_role("link", name="Choose a password")).to_be_hidden()
    page.get_by_role("link", name="Make a team").click()
    page.get_by_label("Name").fill("web")
    page.get_by_role("button", name="Make team").click()
    page.get_by_role("link", name="Connect an agent").click()
    expect(page.get_by_text("with the policy of your team, web")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("1 of 4 done")).to_be_visible()

    assert decision(account.hook(bash(FORBIDDEN))) == "pass"
    page.get_by_role("link", name="Would have stopped 1").click()  # it comes with no reload
    expect(page.get_by_role("row", name=FORBIDDEN)).to_contain_text("would deny")

    page.get_by_role("link", name="Teams", exact=True).click()
    page.get_by_label("Choose every team").check()
    page.get_by_label("Mode").select_option("enforcing")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("status")).to_contain_text("Saved 2 teams")
    eventually(lambda: decision(account.hook(bash(FORBIDDEN))) == "deny")

    page.get_by_role("link", name="web", exact=True).click()
    page.get_by_role("link", name="Rules", exact=True).click()
    off = page.get_by_role("group", name="git.skip-hooks").get_by_role("button", name="Off")
    off.press("Enter")
    expect(off).to_have_attribute("aria-pressed", "true")
    expect(off).to_be_focused()
    eventually(lambda: decision(account.hook(bash(FORBIDDEN))) == "pass")
    assert complaints == []


def test_a_reviewer_on_a_phone_follows_a_denial_to_its_session(service, new_page):
    developer = service.bootstrap("acme", "web", "author@example.com")
    reviewer = service.bootstrap("acme", "web", "reviewer@example.com", "--role", "reviewer")
    developer.hook(event("UserPromptSubmit", prompt="Commit the <b>fix</b>"))
    developer.hook(bash("git status"))
    developer.hook(bash(FORBIDDEN))
    eventually(lambda: reviewer.api("overview").json()["counts"]["stopped"])
    complaints = complaints_of(page := new_page(viewport=PHONE))

    page.goto(reviewer.login_url)
    page.get_by_role("link", name="git.skip-hooks").click()
    page.get_by_role("link", name=FORBIDDEN).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Blocked")
    page.get_by_text("Trace", exact=True).click()
    expect(page.get_by_role("row", name=f"run {FORBIDDEN}")).to_be_visible()

    page.get_by_role("link", name="s1", exact=True).click()
    steps = page.get_by_role("main").get_by_role("listitem")
    expect(steps).to_contain_text(["Commit the <b>fix</b>", "git status", FORBIDDEN])
    expect(page.locator("li:target")).to_contain_text("Blocked")

    findings = page.get_by_role("link", name="Findings", exact=True)
    expect(findings).to_be_hidden()
    page.get_by_role("button", name="Menu").press("Enter")
    findings.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Findings")
    assert complaints == []
