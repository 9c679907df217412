from concurrent.futures import ThreadPoolExecutor

from tests.support.browsers import complaints_of, expect
from tests.support.hooks import bash, decision
from tests.support.programs import eventually


def test_one_press_releases_a_sessions_calls_until_it_is_ended(service, new_page):
    dev, owner = service.team_under_review()
    complaints = complaints_of(page := new_page(viewport={"width": 390, "height": 760}))
    page.goto(owner.login_url)
    with ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(dev.hook, bash(f"touch {name}")) for name in "abc"]
        eventually(lambda: len(owner.waiting()) == 3)
        page.goto(f"{service.url}/orgs/acme/approvals/{owner.waiting()[0]['id']}")
        page.get_by_label("For how long").select_option("5")
        page.get_by_role("button", name="Allow for this session").click()
        assert [decision(one.result(30)) for one in answers] == ["pass"] * 3
    assert decision(dev.hook(bash("touch d"))) == "pass"

    page.get_by_role("link", name="in this session").click()
    expect(page.get_by_text("Other sessions and other people are held")).to_be_visible()
    (allowance,) = owner.listed("exceptions")
    assert owner.api(f"exceptions/{allowance['id']}/revoke", "POST").is_success
    eventually(lambda: decision(dev.hook(bash("touch e"), params={"timeout": 1})) == "deny")
    assert not complaints
