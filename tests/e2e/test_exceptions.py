import re

from tests.support.browsers import complaints_of, expect
from tests.support.hooks import bash, decision, reason
from tests.support.programs import eventually

PUSH = "git push --force origin $BRANCH"


def test_the_default_exception_lets_the_call_through_and_no_other(service, new_page):
    dev, owner = service.team_under_review()
    link = re.search(r"Record: (\S+)", reason(dev.hook(bash(PUSH))))[1]
    eventually(lambda: dev.listed("decisions"))
    complaints = complaints_of(page := new_page(viewport={"width": 390, "height": 760}))
    page.goto(dev.login_url)
    page.goto(link)
    page.get_by_role("link", name="Ask for an exception").click()
    page.get_by_label("Why is it needed?").fill("The branch is mine.")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_text("This exact call, in the same folder")).to_be_visible()

    theirs = new_page()
    theirs.goto(owner.login_url)
    theirs.goto(page.url)
    theirs.get_by_role("button", name="Grant").click()
    eventually(lambda: decision(dev.hook(bash(PUSH))) == "pass")
    assert decision(dev.hook(bash("git push --force origin main"))) != "pass"
    assert not complaints
