"""What an erasure does to requests, freezes and notifications."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.holds import models
from approvals.holds.models import RuleException
from audit.erasure.registry import covers, exempt, made_from_it
from audit.erasure.subjects import ERASED, Subject


def _erase(rows: QuerySet[Any], *columns: str) -> None:
    for name in columns:
        rows.exclude(**{name: ""}).update(**{name: ERASED})


def _about(subject: Subject, person: str) -> Q:
    """The person's rows, or those that were made from the record."""
    return Q(id__in=subject.related) if subject.record_id else Q(**{person: subject.person_id})


def _approvals(subject: Subject, rows: QuerySet[Any]) -> None:
    rows, now = rows.filter(_about(subject, "person_id")), timezone.now()
    # Nobody can judge a call that they cannot read.
    rows.filter(live=True, expires_at__gt=now).update(expires_at=now)
    rows.filter(live=False).update(body="")
    rows.filter(live=True).update(body="{}")  # the sweep closes only those with a body
    rows.update(summary="", workspace="", **({"host": ""} if subject.person_id else {}))


def _votes(subject: Subject, rows: QuerySet[Any]) -> None:
    theirs = Q(voter_id=subject.person_id) | Q(approval__person_id__in=_either(subject))
    _erase(rows.filter(Q(approval_id__in=subject.related) if subject.record_id else theirs), "note")


def _either(subject: Subject) -> list[Any]:
    """A table that was visited earlier already has the stand-in."""
    return [subject.person_id, subject.id]


def _exceptions(subject: Subject, rows: QuerySet[Any]) -> None:
    asked = rows.filter(_about(subject, "requester_id"))
    _erase(asked, "reason", "note")
    # What a whole team was granted is the team's. An empty pattern would waive the whole rule.
    own = asked.exclude(whole_team=True, state=RuleException.State.APPROVED)
    _erase(own, "command")
    _erase(own.filter(exact=False), "path")
    if subject.person_id:
        _erase(rows.filter(approver_id=subject.person_id), "note")


def _reports(subject: Subject, rows: QuerySet[Any]) -> None:
    _erase(rows.filter(_about(subject, "reporter_id")), "comment", "note")
    if subject.person_id:
        _erase(rows.filter(reviewer_id=subject.person_id), "note")


def _freezes(subject: Subject, rows: QuerySet[Any]) -> None:
    _erase(rows.filter(Q(person_id=subject.person_id) | Q(author_id=subject.person_id)), "reason")


def _channels(subject: Subject, rows: QuerySet[Any]) -> None:
    rows.filter(kind=models.Channel.Kind.EMAIL, label__iexact=subject.address).delete()


def _notices(subject: Subject, rows: QuerySet[Any]) -> None:
    """Drop those that are about the subject. The others only lose a recipient."""
    for pk, notice in list(rows.values_list("pk", "notice")):
        told = notice.get("deciders", [])
        said = notice | {"deciders": []}
        if subject.without(said) != said or notice.get("id") in subject.related:
            rows.filter(pk=pk).delete()
        elif subject.address in told:
            others = [one for one in told if one != subject.address]
            rows.filter(pk=pk).update(notice=notice | {"deciders": others})


def _groups(subject: Subject, rows: QuerySet[Any]) -> None:
    """A group that has sent its notice still has the person's id in its key."""
    if subject.person_id:
        rows.filter(key__endswith=f" {subject.person_id}").delete()
    _notices(subject, rows)


_ORG = "organization_id"
covers(models.Approval, _ORG, person=_approvals, record=_approvals)
covers(models.Vote, f"approval__{_ORG}", person=_votes, record=_votes)
covers(RuleException, _ORG, person=_exceptions, record=_exceptions, related=made_from_it)
covers(models.Report, _ORG, person=_reports, record=_reports, related=made_from_it)
covers(models.Freeze, _ORG, person=_freezes)
covers(models.Channel, _ORG, person=_channels)
covers(models.Delivery, f"channel__{_ORG}", person=_notices, record=_notices)
covers(models.NoticeGroup, f"channel__{_ORG}", person=_groups, record=_groups)
exempt(models.ApproverGroup, why="It holds a group's name, as a policy wrote it.")
exempt(models.SlackLink, why="It goes with the membership, which an erasure ends first.")
exempt(
    models.SlackApp,
    models.SlackMessage,
    models.SlackRequest,
    why="They hold a workspace's name, credentials, messages' ids and digests.",
)
