"""Queues notifications as rows, in the transaction of what they announce."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from uuid import UUID

import msgspec
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from approvals.holds.access import may_meet
from approvals.holds.models import Approval, Channel, Delivery, Freeze, Report, RuleException, Topic
from approvals.holds.notifications import groups
from approvals.holds.notifications.notices import Notice, inert
from approvals.holds.notifications.subscriptions import concerned, subscribers
from audit import clock
from audit.models import Finding
from policies.tenants.models import Member, Organization, Role

#: The most requests by one person that are announced in a period, so that an agent in a loop cannot
#: flood a channel. Further ones appear in the inbox only.
BURST, BURST_PERIOD = 20, timedelta(minutes=10)


def link_to(org: str, section: str, object_id: UUID) -> str:
    return f"{settings.HOOKGATE_URL}/orgs/{org}/{section}/{object_id}"


def announce_approval(approval: Approval) -> None:
    team = approval.team
    demands = [one for one in approval.demanded if not one.self_approval or one.approvals > 1]
    recent = Approval.objects.filter(
        organization_id=approval.organization_id,
        person_id=approval.person_id,
        created_at__gt=timezone.now() - BURST_PERIOD,
    )
    # A developer who only has to confirm was told so by their own agent.
    if demands and recent[: BURST + 1].count() <= BURST:
        _announce(
            approval,
            "approval.requested",
            "A call is waiting for approval",
            {"Call": "" if approval.private else f"{approval.tool} {approval.summary}"},
            {"tool": approval.tool, "call": "" if approval.private else approval.summary},
            str(approval.person),
            lambda member: any(may_meet(one, member, team) for one in demands),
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
) -> None:
    team = subject.team
    topic, rules = event.partition(".")[0], _rules_of(subject)
    if not (channels := concerned(subscribers(team.organization_id, topic), team.id, rules)):
        return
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
            for member in _reviewers(team.organization, team.id)
            if member.email != by and can_decide(member)
        ),
        {**about, "rule": subject.rule, **data},
    )
    queue(channels, notice)


def as_of_now(notice: Notice, org_id: UUID) -> Notice:
    """A notice can be sent long after it was queued. If its request is over, it says so."""
    ours = {"organization": org_id, "pk": notice.id}
    if notice.event == "approval.requested":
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


def _reviewers(organization: Organization, team_id: UUID | None) -> Iterable[Member]:
    deciding = [role for role in Role if role.covers(Role.REVIEWER)]
    of_team = Q(team_roles__team=team_id, team_roles__role__in=deciding) if team_id else Q()
    members = organization.members.filter(Q(role__in=deciding) | of_team)
    active = members.filter(user__is_active=True).distinct()
    return active.select_related("user").prefetch_related("team_roles")


def queue(channels: Iterable[Channel], notice: Notice) -> None:
    data, now = msgspec.to_builtins(notice), clock.now()
    Delivery.objects.bulk_create(
        Delivery(channel=channel, notice=data, due_at=now) for channel in channels
    )
