import pytest
from django.db.models import F

from approvals.holds import escalation, freezes, tasks
from approvals.holds.models import Approval, Delivery, SlackLink, SlackRequest, Vote
from approvals.holds.notifications.channels import add_channel
from approvals.holds.slack import incoming, installation, links
from audit import clock
from audit.models import Record
from policies.tenants import erasure
from policies.tenants.enrolment import enrol
from policies.tenants.groups import set_groups
from policies.tenants.membership import remove_member
from policies.tenants.models import Role
from tests.support.hooks import bash, decision
from tests.support.programs import eventually
from tests.support.slack import CHANNEL, SIGNING_SECRET, TOKEN, buttons, signed, words


def test_a_press_releases_the_held_call_as_its_member(slack, gate, link, send, reviewer):
    user, answer = link(reviewer), gate.hold(bash("deploy prod"))
    eventually(lambda: gate.app.room.held)
    tasks.notify()
    (message,) = slack.messages
    assert "The agent is waiting." in words(message)
    pressed = send(slack.press(user, "Approve", message))
    assert (pressed.status_code, pressed.content) == (200, b"")
    assert decision(answer.result(30)) != "deny"
    change = Record.objects.get(event="approval.approved")
    assert (change.person, change.content["after"]["via"]) == (reviewer.email, "slack")
    tasks.notify()
    (message,) = slack.messages
    assert not buttons(message) and not slack.replies
    assert "The call was let through.\nApproved by reviewer" in words(message)


def test_the_answer_does_not_wait_for_slack(slack, ask, link, reviewer):
    user, message = link(reviewer), ask()
    calls = len(slack.received)
    for who in ("USTRANGER", user):
        body, headers = slack.press(who, "Reject", message)
        incoming.receive("acme", body.encode(), headers)
    assert len(slack.received) == calls and Approval.objects.get().state == "rejected"


def test_a_request_that_slack_did_not_just_sign_is_refused(slack, ask, link, send, reviewer):
    user, message = link(reviewer), ask()
    body, headers = slack.press(user, "Reject", message)
    for request in (
        slack.press(user, "Approve", message, secret="f" * 32),
        slack.press(user, "Approve", message, age=400),
        slack.press(user, "Approve", message, age=-400),
        (body.replace("reject", "approve"), headers),
        (body, {"Content-Type": headers["Content-Type"]}),
        (body, headers | {"X-Slack-Request-Timestamp": "9" * 400}),
        (body, headers | {"X-Slack-Signature": "v0=\xe9"}),
        (b"\xff", headers),
    ):
        assert send(request).status_code == 401
    assert send((body, headers), org="nowhere").status_code == 401
    assert not Vote.objects.exists() and not slack.replies


def test_a_refused_press_does_not_count_when_it_is_replayed(slack, ask, link, send, reviewer):
    press = slack.press("UREVIEWER", "Approve", ask())
    assert send(press).status_code == 200
    (reply,) = slack.replies
    assert reply["user"] == "UREVIEWER" and "/orgs/acme/slack|" in words(reply)
    link(reviewer)
    incoming.forget()
    assert send(press).status_code == 401 and not Vote.objects.exists()
    SlackRequest.objects.update(at=clock.now() - incoming.REMEMBERED)
    incoming.forget()
    assert not SlackRequest.objects.exists()


@pytest.mark.parametrize("form", [{}, {"payload": "{"}, {"payload": '{"type": "shortcut"}'}])
def test_a_signed_request_of_another_shape_is_a_400(channel, send, form):
    assert send(signed(form)).status_code == 400


def test_every_rule_of_the_inbox_applies(slack, ask, link, send, owner, dev, reviewer, second):
    def refusal(user, message, **more):
        send(slack.press(user, "Approve", message, **more))
        assert not Vote.objects.exists()
        return slack.replies.pop()["text"]

    outsider = enrol("acme", "ops", "outsider@example.com", Role.DEVELOPER)
    outsider.team_roles.create(team=outsider.team, role=Role.REVIEWER)
    auditor = enrol("acme", "web", "auditor@example.com", Role.AUDITOR)
    deploy, user, own = ask(), link(reviewer), link(dev)
    assert "their own call" in refusal(own, deploy)
    assert "their own call" in refusal(own, ask("tidy; deploy it"))
    assert "not among" in refusal(link(outsider), deploy)
    assert refusal(link(auditor), deploy)
    assert "not among" in refusal(user, ask("rotate keys"))
    assert "Link your" in refusal(user, deploy, workspace="T0OTHER")
    freezes.freeze("person", reviewer.email, "In doubt.", actor=owner)
    assert "freeze on you" in refusal(user, deploy)
    leaver = link(second)
    remove_member(second, actor=owner)
    enrol("acme", "web", second.email, Role.REVIEWER)
    assert "Link your" in refusal(leaver, deploy)
    unlinked = link(owner)
    links.unlink(actor=owner)
    assert "Link your" in refusal(unlinked, deploy)


def test_two_approvals_need_two_people(slack, ask, link, send, reviewer, second):
    user, message = link(reviewer), ask("launch")
    for _ in range(2):
        send(slack.press(user, "Approve", message))
    assert "another person" in slack.replies.pop()["text"]
    assert "Approved by reviewer" in words(slack.messages[0]) and buttons(slack.messages[0])
    send(slack.press(link(second), "Approve", message))
    assert Approval.objects.get().state == "approved" and not buttons(slack.messages[0])
    send(slack.press(user, "Reject", message))
    assert "already approved" in slack.replies.pop()["text"]


def test_a_press_decides_only_what_its_message_showed(slack, ask, link, send, reviewer):
    user, short, long = link(reviewer), ask(), ask("deploy " + "x" * 4000)
    for button in buttons(short).values():
        button = button | {"value": str(Approval.objects.latest("id").id)}
        send(slack.press(user, button, long))
        assert "only on its page" in slack.replies.pop()["text"]
        send(slack.press(user, button, short))
        assert "cannot be used" in slack.replies.pop()["text"]
    assert not Vote.objects.exists()


def test_another_organization_s_app_decides_nothing_of_ours(slack, ask, send):
    message, rival = ask(), enrol("rival", "web", "rival@example.com", Role.OWNER)
    installation.connect(TOKEN, SIGNING_SECRET, actor=rival)
    add_channel("slack_app", CHANNEL, actor=rival)
    send(slack.type("URIVAL", f"/hookgate link {links.new_code(actor=rival)}"), "rival")
    for org in ("rival", "acme"):
        send(slack.press("URIVAL", "Approve", message), org)
    assert not Vote.objects.exists() and len(slack.replies) == 2


def test_erasing_a_person_leaves_no_trace_of_their_slack_user(slack, ask, link, owner, dev):
    body, headers = slack.press(user := link(dev), "Approve", ask())
    incoming.receive("acme", body.encode(), headers)

    def stored():
        changes = [one.content for one in Record.objects.filter(kind="change")]
        return f"{changes} {list(SlackLink.objects.values())} {list(Delivery.objects.values())}"

    assert stored().count(user) == 3
    erasure.carry_out(erasure.order_for_person(dev.id, actor=owner))
    assert user not in stored()
    tasks.notify()
    assert "deploy prod" not in words(slack.messages[0])


def test_a_group_decides_from_an_escalations_message(slack, ask, link, send, publish, owner, gate):
    terms = "approvers: [group:on-call], escalate_to: [group:leads], match: {command: deploy}"
    publish(f"name: house\nrules: [{{id: deploys, effect: review, reason: Look., {terms}}}]")
    gate.catch_up()
    add_channel("slack_app", CHANNEL, topics=["escalation"], actor=owner)
    set_groups(lead := enrol("acme", "sre", "lead@example.com", Role.DEVELOPER), ["leads"])
    user, first = link(lead), ask()
    send(slack.press(user, "Approve", first))
    assert not Vote.objects.exists()
    Approval.objects.update(escalates_at=F("created_at"))
    escalation.sweep()
    tasks.notify()
    assert "Escalated" in words(slack.messages[1])
    send(slack.press(user, "Approve", slack.messages[1]))
    assert Approval.objects.get().state == "approved"
