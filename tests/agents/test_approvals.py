from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect


def open_inbox(page):
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Inbox").click()


def test_claude_code_waits_while_a_person_decides_on_a_phone(patient_service, new_laptop, new_page):
    dev, owner = patient_service.team_under_review()
    laptop = new_laptop("claude", dev).connect()
    with ThreadPoolExecutor(1) as pool:
        page = new_page(viewport={"width": 390, "height": 760})
        page.set_default_timeout(90_000)
        page.goto(owner.login_url)
        open_inbox(page)
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        run = pool.submit(laptop.play, laptop.shell("touch yes"), laptop.shell("touch no"))

        page.get_by_role("link", name="touch yes").click()  # it appears with no reload
        page.get_by_role("button", name="Approve once").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("let through", timeout=30_000)
        open_inbox(page)
        page.get_by_role("link", name="touch no").click()
        page.get_by_label("Note for the agent").fill("Use the other file.")
        page.get_by_role("button", name="Reject").click()

        rejected = run.result(120)[2]
        assert rejected.files == {"yes"} and "Use the other file." in rejected.told


def test_a_call_that_nobody_decides_does_not_run_until_its_reworded_retry(service, new_laptop):
    dev, owner = service.team_under_review()
    laptop = new_laptop("claude", dev).connect()
    tool, given = laptop.shell("touch late")
    held = laptop.play((tool, given | {"description": "Create the file"}))[1]
    assert not held.files and "will pass once it is approved" in held.told
    owner.api(f"approvals/{owner.waiting()[0]['id']}/approve", "POST")
    reworded = given | {"description": "Try again, now that it is approved", "timeout": 60_000}
    assert laptop.play((tool, reworded))[1].files == {"late"}
    assert [one["uses"] for one in owner.listed("approvals")] == [1]
