import json
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.holds import approval_requests, reviews, tasks
from approvals.holds.models import Approval, Channel, Delivery, SlackMessage
from approvals.holds.notifications.channels import add_channel, try_channel
from approvals.holds.slack import messages
from audit import clock
from deploy.web.admission import ANONYMOUS_LIMIT
from policies.teams.switches import set_switches
from policies.tenants.membership import remove_member
from tests.support.hooks import AWS_KEY, bash, pre
from tests.support.slack import buttons, texts, words


def test_it_shows_the_exact_call_with_its_action_and_target(ask):
    command = "deploy && kubectl --context prod delete ns shop > out\n\techo `date` *"
    message = ask(command)
    assert ("text", command) in texts(message)
    assert "Action: destroys, on production" in words(message)
    assert "Rule: deploys. Deploys need a second person." in words(message)
    assert list(buttons(message)) == ["Approve", "Reject"]


def test_an_agent_s_text_is_redacted_and_can_mention_and_link_to_nothing(ask):
    text = "<!channel> <@U1> @here <https://example.com|x> \u202e \u2039"
    message = ask(
        pre("Bash", {"command": f"deploy '{text}'; echo {AWS_KEY}", text: text}, cwd=f"/{text}")
    )
    *shown, (kind, link) = texts(message)
    assert kind == "mrkdwn" and link.endswith(f"/{Approval.objects.get().id}|Open its page>")
    assert {kind for kind, _ in shown} == {"plain_text", "text"}
    for live in ("<!", "<@", "@here", "://", "\u202e", AWS_KEY):
        assert live not in "".join(text for _, text in shown)
    assert "\u27e6U+202E\u27e7 \u27e6U+2039\u27e7" in words(message)
    assert "secret is hidden" in words(message) and not message["unfurl_links"]


@pytest.mark.parametrize(
    "given",
    [
        {"command": "deploy " + "x" * 3000},
        {"command": "deploy" + "\n" * 60 + "echo last"},
        {"command": "deploy " + "\U0001f600" * 1500},
        {"command": "deploy", "other": "x" * 3000},
        {"command": "deploy", **{f"field{n}": n for n in range(12)}},
    ],
)
def test_a_call_that_does_not_fit_has_no_buttons(ask, given):
    message = ask(pre("Bash", given))
    assert not buttons(message) and "only on its page" in words(message)


@pytest.mark.parametrize("mark", [{"truncated": True}, {"clipped": {"input": {"size": 99999}}}])
def test_a_call_that_was_cut_short_has_no_buttons(ask, mark):
    ask()
    Approval.objects.update(body=json.dumps(Approval.objects.get().content | mark))
    message = messages.render(Approval.objects.get(), "Waiting")
    assert not buttons(message) and "not the whole call" in words(message)


def test_the_largest_message_s_press_is_a_body_that_the_service_takes(slack, ask):
    message = ask("deploy " + "\u4e2d" * (messages.MOST_CHARACTERS - 100))
    assert len(slack.press("U1", "Approve", message)[0]) < ANONYMOUS_LIMIT / 2


def test_with_metadata_only_the_call_stays_out_of_slack(ask, gate, owner):
    set_switches(owner.team, {"metadata_only": True}, actor=owner)
    gate.catch_up()
    message = ask("deploy hush-hush")
    assert "hush" not in json.dumps(message) and not buttons(message)


def test_it_follows_the_request_wherever_it_is_decided(slack, ask, owner, dev):
    def heading(at):
        tasks.notify()
        assert not buttons(slack.messages[at])
        return slack.messages[at]["text"]

    for n in range(4):
        ask(f"deploy {n}")
    approved, rejected, forgotten, _ = Approval.objects.order_by("id")
    reviews.approve(approved, actor=owner, in_browser=True)
    assert heading(0) == "Approved"
    reviews.withdraw(approved, actor=owner)
    assert heading(0) == "The approval was withdrawn"
    reviews.reject(rejected, actor=owner)
    assert heading(1) == "Rejected"
    Approval.objects.filter(pk=forgotten.pk).update(expires_at=timezone.now())
    assert heading(2).startswith("Expired")
    remove_member(dev, actor=owner)
    assert heading(3).startswith("Cancelled")
    Approval.objects.update(expires_at=timezone.now())
    approval_requests.sweep()
    tasks.notify()
    calls = len(slack.received)
    tasks.notify()
    assert len(slack.received) == calls and len(slack.messages) == 4
    assert not SlackMessage.objects.filter(settled=False).exists()


def test_it_says_when_the_agent_stops_waiting(slack, ask):
    ask()
    for wait, said in ((timedelta(minutes=5), "is waiting."), (timedelta(), "stopped waiting")):
        Approval.objects.update(held_until=timezone.now() + wait)
        tasks.notify()
        assert said in words(slack.messages[0]) and buttons(slack.messages[0])


def test_an_update_outlasts_a_failure_but_not_its_message(slack, ask, owner):
    ask()
    slack.status, slack.error, slack.headers = 429, "ratelimited", {"Retry-After": "120"}
    approval = reviews.approve(Approval.objects.get(), actor=owner, in_browser=True)
    tasks.notify()
    assert Channel.objects.get().paused_until > clock.now() + timedelta(seconds=60)
    slack.status, slack.error = 200, ""
    Delivery.objects.update(due_at=clock.now())
    Channel.objects.update(paused_until=None)
    tasks.notify()
    assert slack.messages.pop()["text"] == "Approved"
    reviews.withdraw(approval, actor=owner)
    tasks.notify()
    assert not Delivery.objects.exists() and not Channel.objects.get().last_error


def test_a_channel_given_by_name_is_updated_by_its_id(slack, channel, gate, owner):
    channel.delete()
    add_channel("slack_app", " #Ops ", actor=owner)
    gate.post(bash("deploy"), headers={"Hookgate-Timeout": "1"})
    tasks.notify()
    reviews.reject(Approval.objects.get(), actor=owner)
    tasks.notify()
    assert [one["text"] for one in slack.messages] == ["Rejected"]


def test_other_notices_go_through_the_app_and_a_failure_names_its_fix(slack, channel, owner):
    for slack.error in ("", "not_in_channel"):
        try_channel(channel, actor=owner)
        tasks.notify()
    assert [one["text"] for one in slack.messages] == ["A test from Hookgate"]
    assert "/invite @Hookgate" in Channel.objects.get().last_error
