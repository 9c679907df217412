from playwright.sync_api import expect

from tests.support.programs import eventually

# Harmless even if the guard fails: the project is an empty folder, and not a repository.
CALLS = [
    {"name": "Bash", "input": {"command": "touch a"}, "marker": "a"},
    {"name": "Bash", "input": {"command": "touch b; git commit --no-verify"}, "marker": "b"},
]


def test_it_is_stopped_told_why_and_both_decisions_show(service, claude, new_page):
    account = service.bootstrap()
    ran, blocked = claude(account, CALLS)["calls"]
    assert (ran["outcome"], blocked["outcome"]) == ("ran", "blocked")
    assert "git.skip-hooks" in blocked["told"]
    eventually(lambda: account.listed("decisions", event="Stop"))

    page = new_page()
    page.goto(account.login_url)
    page.get_by_role("link", name="Decisions", exact=True).click()
    expect(page.get_by_role("row", name="touch a")).to_contain_text("pass")
    expect(page.get_by_role("row", name="git commit --no-verify")).to_contain_text("deny")
    link = blocked["told"].split("Record: ")[1].split()[0]
    assert page.goto(link).status == 200

    outsider = new_page()
    outsider.goto(service.bootstrap("rival", "core", "rival@example.com").login_url)
    for row in account.listed("decisions", event="PreToolUse"):
        assert outsider.goto(f"{service.url}/orgs/acme/decisions/{row['id']}").status == 404


def test_a_revoked_token_stops_it(service, claude):
    account = service.bootstrap(email="revoked@example.com")
    (token,) = (t for t in account.listed("tokens") if account.hook_token.startswith(t["prefix"]))
    account.api(f"tokens/{token['id']}", "DELETE")
    eventually(lambda: account.hook({"hook_event_name": "Stop"}).status_code == 401)
    (call,) = claude(account, CALLS[:1])["calls"]
    assert call["outcome"] == "blocked"
    assert "gate.token" in call["told"]
