import re

from tests.support.browsers import complaints_of, expect
from tests.support.hooks import bash, decision
from tests.support.programs import eventually

DEPLOY = "cd infra && terraform apply"


def test_an_admin_writes_tries_replays_publishes_and_rolls_back_a_rule(service, new_page):
    account = service.bootstrap()
    for command in (DEPLOY, "terraform plan"):
        assert decision(account.hook(bash(command))) == "pass"
    eventually(lambda: len(account.listed("decisions")) == 2)
    complaints = complaints_of(page := new_page())

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def follow(name):
        page.get_by_role("link", name=name, exact=True).click()

    page.goto(account.login_url)
    follow("Policies")
    page.get_by_label("Name").fill("payments")
    press("Start writing")
    source, checked = page.get_by_label("The whole set as YAML"), page.locator("#checked")
    page.get_by_label("Rule id").fill("prod-apply")
    page.get_by_label("Effect").select_option("warn")
    page.get_by_label("Runs a command").fill("terraform apply")
    page.get_by_label("Test 1 command").fill("terraform plan")
    page.get_by_role("button", name="Remove this rule").focus()  # which must not press it
    expect(checked).to_contain_text("terraform plan expected warn, got pass")
    page.get_by_label("Test 1 expects").select_option("pass")
    press("Another test")
    expect(page.get_by_label("Test 2 command")).to_be_focused()
    page.keyboard.type(DEPLOY)
    expect(checked).to_contain_text("2 tests that hold")
    source.fill(source.input_value().replace("warn\n", "warn  # mine\n    reason: Not yet.\n"))
    expect(page.get_by_label("Reason")).to_have_value("Not yet.")
    press("Save draft")
    follow("4. Publish")
    page.get_by_label("web", exact=True).check()
    press("Publish")

    follow("1. Write")
    page.get_by_label("Effect").select_option("deny")
    expect(source).to_have_value(re.compile("effect: deny  # mine"))
    press("Save and try")
    page.get_by_label("Command or hook body").fill("sudo terraform -chdir=x apply")
    press("Try it")
    expect(page.get_by_role("heading", name="With the draft: deny")).to_be_visible()
    expect(page.get_by_role("heading", name="As published: warn")).to_be_visible()

    follow("Next: replay")
    press("Start the replay")
    expect(page.get_by_role("heading", name="1 of 2 calls would get another")).to_be_visible()
    expect(page.get_by_role("link", name=DEPLOY)).to_be_visible()
    assert decision(account.hook(bash(DEPLOY))) == "pass"

    follow("Next: publish")
    page.get_by_label("Note").fill("Stop applies.")
    press("Publish")
    expect(page.get_by_role("row", name="Version 2 Stop applies.")).to_be_visible()
    eventually(lambda: decision(account.hook(bash(DEPLOY))) == "deny")

    follow("Roll back to version 1")
    press("Roll back")
    expect(page.get_by_role("status")).to_contain_text("payments@3")
    eventually(lambda: decision(account.hook(bash(DEPLOY))) == "pass")
    assert complaints == []
