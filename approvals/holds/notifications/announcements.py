"""Queues notifications as rows, in the transaction of what they announce."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from uuid import UUID

import msgspec
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from approvals.holds.access import may_meet
from approvals.holds.models import Approval, Channel, Delivery, Report, RuleException
from approvals.holds.notifications.notices import Notice, inert
from audit import clock
from policies.tenants.models import Member, Organization, Role, Team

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
            approval.person.email,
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
    channels = list(
        Channel.objects.filter(Q(team=None) | Q(team=team), organization=team.organization_id)
    )
    if not channels:
        return
    facts = {"Rule": subject.rule, "Who": by, "Team": team.slug, **facts}
    about = {"organization": team.organization.slug, "team": team.slug, "person": by}
    notice = Notice(
        event,
        str(subject.id),
        title,
        {name: inert(text) for name, text in facts.items() if text},
        link_to(team.organization.slug, f"{event.partition('.')[0]}s", subject.id),
        tuple(
            member.email
            for member in _reviewers(team.organization, team)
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


def _reviewers(organization: Organization, team: Team) -> Iterable[Member]:
    members = organization.members.filter(~Q(role=Role.DEVELOPER) | Q(team_roles__team=team))
    active = members.filter(user__is_active=True).distinct()
    return active.select_related("user").prefetch_related("team_roles")


def queue(channels: Iterable[Channel], notice: Notice) -> None:
    data, now = msgspec.to_builtins(notice), clock.now()
    Delivery.objects.bulk_create(
        Delivery(channel=channel, notice=data, due_at=now) for channel in channels
    )
