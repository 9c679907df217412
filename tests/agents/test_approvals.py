from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect


def touch(name):
    return {"name": "Bash", "input": {"command": f"touch {name}"}, "marker": name}


def test_claude_code_waits_while_a_person_decides_on_a_phone(new_service, claude, new_page):
    with new_service() as service, ThreadPoolExecutor(1) as pool:
        dev, owner = service.team_under_review()
        page = new_page(viewport={"width": 390, "height": 760})
        page.set_default_timeout(90_000)
        page.goto(owner.login_url)
        page.get_by_role("link", name="Inbox").click()
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        run = pool.submit(claude, dev, [touch("yes"), touch("no")])

        page.get_by_role("link", name="touch yes").click()  # it appears with no reload
        page.get_by_role("button", name="Approve once").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("let through", timeout=30_000)
        page.get_by_role("link", name="Inbox").click()
        page.get_by_role("link", name="touch no").click()
        page.get_by_label("Note for the agent").fill("Use the other file.")
        page.get_by_role("button", name="Reject").click()

        approved, rejected = run.result(120)["calls"]
        assert (approved["outcome"], rejected["outcome"]) == ("ran", "blocked")
        assert "Use the other file." in rejected["told"]


def test_a_call_that_nobody_decides_does_not_run_until_its_retry(new_service, claude):
    with new_service(HOOKGATE_HOLD_SECONDS="2") as service:
        dev, owner = service.team_under_review()
        (call,) = claude(dev, [touch("late")])["calls"]
        assert call["outcome"] == "blocked"
        assert "will pass once it is approved" in call["told"]
        owner.api(f"approvals/{owner.waiting()[0]['id']}/approve", "POST")
        assert claude(dev, [touch("late")])["calls"][0]["outcome"] == "ran"
