import pytest
from playwright.sync_api import expect

from tests.support.drive_clients import FORBIDDEN
from tests.support.programs import eventually


@pytest.mark.installed
def test_it_is_stopped_told_why_and_both_decisions_show(patient_service, new_laptop, new_page):
    service = patient_service
    account = service.bootstrap("shop", email="clerk@example.com")
    laptop = new_laptop("claude", account).paste_printed_settings()
    blocked = laptop.play(laptop.shell("touch a"), laptop.shell(FORBIDDEN))[2]
    assert blocked.files == {"a"} and "git.skip-hooks" in blocked.told
    eventually(lambda: account.listed("decisions", event="Stop"))

    page = new_page()
    page.goto(account.login_url)
    page.get_by_role("link", name="Decisions", exact=True).click()
    expect(page.get_by_role("row", name="touch a")).to_contain_text("pass")
    expect(page.get_by_role("row", name="git commit --no-verify")).to_contain_text("deny")
    link = blocked.told.split("Record: ")[1].split()[0]
    assert page.goto(link).status == 200

    outsider = new_page()
    outsider.goto(service.bootstrap("rival", "core", "rival@example.com").login_url)
    for row in account.listed("decisions", event="PreToolUse"):
        assert outsider.goto(f"{service.url}/orgs/shop/decisions/{row['id']}").status == 404
