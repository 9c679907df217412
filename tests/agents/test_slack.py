from concurrent.futures import ThreadPoolExecutor

from tests.support.programs import eventually
from tests.support.slack import CHANNEL, SIGNING_SECRET, TOKEN, Slack, buttons, words


def test_only_a_reviewer_s_signed_press_releases_claude_code(new_service, new_laptop, new_page):
    with (
        Slack() as slack,
        new_service(
            HOOKGATE_SLACK_API_URL=slack.api_url, HOOKGATE_OUTBOUND_ALLOW="127.0.0.1"
        ) as service,
        ThreadPoolExecutor(1) as pool,
    ):

        def send(request):
            body, headers = request
            return service.http.post("/orgs/acme/slack/requests", content=body, headers=headers)

        def open_page(account):
            page = new_page()
            page.set_default_timeout(90_000)
            page.goto(account.login_url)
            page.goto(f"{service.url}/orgs/acme/slack")
            return page

        def link(page, user):
            page.get_by_role("button", name="Link my account").click()
            assert "Linked" in send(slack.type(user, page.locator("#command").inner_text())).text

        dev, owner = service.team_under_review()
        page = open_page(owner)
        page.get_by_label("Bot token").fill(TOKEN)
        page.get_by_label("Signing secret").fill(SIGNING_SECRET)
        page.get_by_role("button", name="Connect", exact=True).click()
        page.get_by_text("Connected to Acme").wait_for()
        owner.api("channels", "POST", json={"kind": "slack_app", "target": CHANNEL})
        link(open_page(dev), "UDEV")

        laptop = new_laptop("claude", dev).connect()
        run = pool.submit(laptop.play, laptop.shell("touch yes"), laptop.shell("touch no"))
        message = eventually(lambda: slack.messages, 120)[0]
        assert "touch yes" in words(message)

        early = slack.press("UOWNER", "Approve", message)
        assert send(early).status_code == 200  # they are not linked yet
        link(page, "UOWNER")
        assert send(early).status_code == 401
        assert send(slack.press("UOWNER", "Approve", message, secret="f" * 32)).status_code == 401
        assert send(slack.press("UDEV", "Approve", message)).status_code == 200
        eventually(lambda: len(slack.replies) == 2, 60)
        assert "their own call" in slack.replies[1]["text"]
        assert [one["agent_waiting"] for one in owner.waiting()] == [True] and not run.done()

        assert send(slack.press("UOWNER", "Approve", message)).status_code == 200
        second = eventually(lambda: slack.messages[1:], 60)[0]
        send(slack.press("UOWNER", "Reject", second))
        ended = run.result(120)[2]
        assert ended.files == {"yes"} and "owner@example.com rejected it" in ended.told
        eventually(lambda: not any(map(buttons, slack.messages)), 60)
        assert [one["text"] for one in slack.messages] == ["Approved", "Rejected"]
        assert not service.logged_an_error
