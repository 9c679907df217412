"""Queues notifications as rows, in the transaction of what they announce."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from uuid import UUID

import msgspec
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from approvals.holds.access import demands_open_to
from approvals.holds.models import Approval, Channel, Delivery, Freeze, Report, RuleException, Topic
from approvals.holds.notifications import groups
from approvals.holds.notifications.notices import Notice, inert
from approvals.holds.notifications.subscriptions import concerned, subscribers
from audit import clock
from audit.models import Finding
from policies.tenants.access import groups_named
from policies.tenants.models import Member, Organization, Role

#: The most requests by one person that are announced in a period, so that an agent in a loop cannot
#: flood a channel. Further ones appear in the inbox only.
BURST, BURST_PERIOD = 20, timedelta(minutes=10)


def link_to(org: str, section: str, object_id: UUID) -> str:
    return f"{settings.HOOKGATE_URL}/orgs/{org}/{section}/{object_id}"


def announce_approval(approval: Approval) -> None:
    # A developer who only has to confirm was told so by their own agent.
    if any(one.needs_others for one in approval.demanded) and _within_burst(approval, "created_at"):
        _announce_call(approval, "approval.requested", "A call is waiting for approval")


def escalation_channels(approval: Approval) -> list[Channel]:
    """Those to tell that the request is unanswered. Call it before the request is marked."""
    channels = _channels_for(approval, Topic.ESCALATION)
    return channels if channels and _within_burst(approval, "escalated_at", BURST - 1) else []


def announce_escalation(approval: Approval, channels: Sequence[Channel]) -> None:
    title = "Escalated: a call is still waiting for approval"
    _announce_call(approval, "approval.escalated", title, channels)


def _within_burst(approval: Approval, when: str, most: int | None = None) -> bool:
    most = BURST if most is None else most
    recent = Approval.objects.filter(
        organization_id=approval.organization_id,
        person_id=approval.person_id,
        **{f"{when}__gt": timezone.now() - BURST_PERIOD},
    )
    return recent[: most + 1].count() <= most


def _announce_call(
    approval: Approval, event: str, title: str, channels: Sequence[Channel] | None = None
) -> None:
    escalated = approval.escalated_at is not None
    _announce(
        approval,
        event,
        title,
        {"Call": "" if approval.private else f"{approval.tool} {approval.summary}"},
        {"tool": approval.tool, "call": "" if approval.private else approval.summary},
        approval.person.email,
        lambda member: any(
            escalated or one.needs_others for one in demands_open_to(member, approval)
        ),
        channels,
    )


def announce_exception(exception: RuleException) -> None:
    facts = {"For": exception.scope, "Reason": exception.reason}
    title = "An exception is asked for"
    data = {"scope": exception.scope, "reason": exception.reason}
    _announce(exception, "exception.requested", title, facts, data, exception.requester.email)


def announce_report(report: Report) -> None:
    facts, data = {"Comment": report.comment}, {"comment": report.comment}
    title = "A wrong block was reported"
    _announce(report, "report.filed", title, facts, data, report.reporter.email)


def _announce(
    subject: Approval | RuleException | Report,
    event: str,
    title: str,
    facts: dict[str, str],
    data: dict[str, str],
    by: str,
    can_decide: Callable[[Member], bool] = lambda member: True,
    channels: Sequence[Channel] | None = None,
) -> None:
    team, topic = subject.team, event.partition(".")[0]
    if not (channels := _channels_for(subject, topic) if channels is None else channels):
        return
    demands = subject.demanded if isinstance(subject, Approval) else []
    named = groups_named([name for one in demands for name in (*one.approvers, *one.escalate_to)])
    facts = {"Rule": subject.rule, "Who": by, "Team": team.slug, **facts}
    about = {"organization": team.organization.slug, "team": team.slug, "person": by}
    notice = Notice(
        event,
        str(subject.id),
        title,
        _inert(facts),
        link_to(team.organization.slug, f"{topic}s", subject.id),
        tuple(
            member.email
            for member in _reviewers(team.organization, team.id, named)
            if member.email != by and can_decide(member)
        ),
        {**about, "rule": subject.rule, **data},
    )
    queue(channels, notice)


def _channels_for(subject: Approval | RuleException | Report, topic: str) -> list[Channel]:
    subscribed = subscribers(subject.organization_id, topic)
    return concerned(subscribed, subject.team_id, _rules_of(subject))


def as_of_now(notice: Notice, org_id: UUID) -> Notice:
    """A notice can be sent long after it was queued. If its request is over, it says so."""
    ours = {"organization": org_id, "pk": notice.id}
    if notice.event.startswith("approval."):
        request: Approval | RuleException | None = Approval.objects.filter(**ours).first()
        title = "A call was held for approval"
    elif notice.event == "exception.requested":
        request, title = RuleException.objects.filter(**ours).first(), "An exception was asked for"
    else:
        return notice
    if request is None or request.standing == "pending":
        return notice
    return msgspec.structs.replace(
        notice, title=title, facts=notice.facts | {"Now": request.standing}
    )


def announce_findings(organization: Organization, findings: Iterable[Finding]) -> None:
    """Findings of one rule and severity about one person are repeats of each other."""
    if not (subscribed := subscribers(organization.id, Topic.FINDING)):
        return
    alike: dict[str, list[Finding]] = {}
    for one in findings:
        key = f"finding {one.rule} {one.severity} {one.team_id} {one.person_id}"
        alike.setdefault(key, []).append(one)
    for key, (*earlier, last) in alike.items():
        if channels := concerned(subscribed, last.team_id, [last.rule], last.severity):
            groups.add(channels, key, _finding_notice(organization, last), len(earlier) + 1)


def _finding_notice(organization: Organization, finding: Finding) -> Notice:
    facts = {"Finding": finding.title, "Rule": finding.rule, "Who": finding.person}
    data = {
        name: getattr(finding, name)
        for name in ("team", "person", "rule", "severity", "title", "session")
    }
    return Notice(
        "finding.raised",
        str(finding.id),
        f"A {finding.severity} finding was raised",
        _inert({**facts, "Team": finding.team}),
        link_to(organization.slug, "findings", finding.id),
        tuple(member.email for member in _reviewers(organization, finding.team_id)),
        {"organization": organization.slug, **data},
    )


def announce_freeze(frozen: Freeze, event: str, by: str) -> None:
    """`event` is `set` or `lifted`. The caller holds the organization's lock."""
    organization, team = frozen.organization, frozen.team.slug if frozen.team else ""
    channels = subscribers(organization.id, Topic.FREEZE)
    if not (channels := concerned(channels, frozen.team_id) if team else channels):
        return
    data = {"scope": frozen.scope, "session": frozen.session, "reason": frozen.reason, "by": by}
    person = str(frozen.person) if frozen.person else ""
    notice = Notice(
        f"freeze.{event}",
        str(frozen.id),
        f"A freeze was {event}",
        _inert({"On": str(frozen), "Reason": frozen.reason, "By": by, "Team": team}),
        f"{settings.HOOKGATE_URL}/orgs/{organization.slug}/freezes",
        tuple(member.email for member in _reviewers(organization, frozen.team_id)),
        {"organization": organization.slug, "team": team, "person": person, **data},
    )
    if frozen.author or frozen.lifted_at:
        queue(channels, notice)
    else:
        groups.add(channels, f"freeze {frozen.team_id} {frozen.person_id}", notice)


def _rules_of(subject: Approval | RuleException | Report) -> Sequence[str]:
    if isinstance(subject, Approval):
        return [subject.rule, *(one.rule for one in subject.demanded)]
    return subject.rules if isinstance(subject, RuleException) else [subject.rule]


def _inert(facts: dict[str, str]) -> dict[str, str]:
    return {name: inert(text) for name, text in facts.items() if text}


def _reviewers(
    organization: Organization, team_id: UUID | None, or_in_groups: Collection[str] = ()
) -> Iterable[Member]:
    deciding = [role for role in Role if role.covers(Role.REVIEWER)]
    of_team = Q(team_roles__team=team_id, team_roles__role__in=deciding) if team_id else Q()
    grouped = Q(groups__key__in=or_in_groups) if or_in_groups else Q()
    members = organization.members.filter(Q(role__in=deciding) | of_team | grouped)
    active = members.filter(user__is_active=True).distinct()
    active = active.select_related("user").prefetch_related("team_roles")
    return active.prefetch_related("groups") if or_in_groups else active


def queue(channels: Iterable[Channel], notice: Notice) -> None:
    data, now = msgspec.to_builtins(notice), clock.now()
    Delivery.objects.bulk_create(
        Delivery(channel=channel, notice=data, due_at=now) for channel in channels
    )
