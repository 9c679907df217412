from datetime import datetime
from functools import cached_property
from typing import Any, Self
from uuid import UUID

import msgspec
from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.decision.demands import Demand
from audit import clock
from audit.ingest.entries import new_id
from audit.models import Finding
from policies.tenants.models import Member, Organization, Team, User


class Approval(models.Model):
    """A request that people decide whether one exact call may run."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        EXPIRED = "expired"

    class Ending(models.TextChoices):
        WITHDRAWN = "withdrawn"
        #: Its person left the organization.
        CANCELLED = "cancelled"
        #: Its rules were allowed for its session, so the call needs no approval of its own.
        ALLOWED = "allowed"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="approvals")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    person = models.ForeignKey(User, models.CASCADE, related_name="+")
    #: A keyed hash of the person, the workspace, what the call runs and what the rules demand.
    key = models.TextField()
    state = models.TextField(choices=State, default=State.PENDING)
    #: Whether the same call, sent now, would join this request rather than open another.
    live = models.BooleanField(default=True)
    #: Whether the approval lets the call be repeated for a while, rather than run once.
    lasting = models.BooleanField(default=False)
    uses = models.PositiveIntegerField(default=0)
    #: The rule that is shown first. `demands` lists every rule that requires approval.
    rule = models.TextField()
    demands = models.JSONField()
    service = models.TextField()
    client = models.TextField()
    host = models.TextField()
    session = models.TextField()
    workspace = models.TextField()
    tool = models.TextField()
    #: The redacted call. It is emptied after the request closes, when the trail has the copy.
    summary = models.TextField()
    body = models.TextField()
    #: The team stores metadata only, so notifications omit the call and closing erases it.
    private = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    #: Until when an agent is, or was, kept waiting for it.
    held_until = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, db_index=True)
    expires_at = models.DateTimeField()
    #: How many calls are held for it. A gate that is killed leaves this too high.
    waiters = models.IntegerField(db_default=0, default=0)
    #: How it was cut short, if it was, and by whom. `state` keeps what had been decided.
    ending = models.TextField(choices=Ending, blank=True, db_default="", default="")
    ended_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    #: When it escalates if it is still pending. Null once that has been seen to.
    escalates_at = models.DateTimeField(null=True, blank=True)
    escalated_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organization", "key"], condition=Q(live=True), name="one_live_approval"
            )
        ]
        indexes = [
            models.Index(fields=["organization", "state", "id"], name="approval_by_state"),
            models.Index(fields=["person", "created_at"], name="approval_by_person"),
            models.Index(fields=["expires_at"], condition=~Q(body=""), name="approval_to_sweep"),
            models.Index(
                fields=["escalates_at"], condition=Q(state="pending"), name="approval_to_escalate"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.rule} for {self.person}"

    @cached_property
    def demanded(self) -> list[Demand]:
        return msgspec.convert(self.demands, list[Demand])

    @cached_property
    def content(self) -> dict[str, Any]:
        return msgspec.json.decode(self.body or "{}", type=dict[str, Any])

    @property
    def is_open(self) -> bool:
        """Whether it can still be decided or used. `live` lags until the worker's next sweep."""
        return self.live and self.expires_at > timezone.now()

    @property
    def standing(self) -> str:
        """Its state, unless it has since come to an `Ending`, or ran out `unused`."""
        if self.ending or self.is_open:
            return self.ending or self.state
        if self.state == self.State.PENDING:
            return self.State.EXPIRED.value
        return "unused" if self.state == self.State.APPROVED and not self.uses else self.state

    @property
    def escalate_to(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.demanded for name in one.escalate_to))

    @property
    def allowance_ids(self) -> list[UUID]:
        return [one.id for one in self.allowances.all()]

    @property
    def agent_waiting(self) -> bool:
        return self.standing == self.State.PENDING and self.held_until > timezone.now()


class ApproverGroup(models.Model):
    """A group that a request is put to, and whose members can therefore see it."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+", db_index=False)
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="+")
    #: As in `Group.key`. The group need not exist yet.
    key = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["organization", "key"], name="approvals_of_group")]

    def __str__(self) -> str:
        return self.key


class Vote(models.Model):
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="votes")
    voter = models.ForeignKey(User, models.CASCADE, related_name="+")
    approves = models.BooleanField()
    #: The indexes in `Approval.demands` that this vote counts towards. Rule ids are not unique.
    meets = models.JSONField(default=list)
    #: For how many minutes the voter lets the call be repeated; 0 means that it runs once.
    minutes = models.PositiveIntegerField(default=0)
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)
    #: The rule that the voter would allow for the whole session, if any, and for how long.
    session_rule = models.TextField(blank=True, db_default="", default="")
    session_minutes = models.IntegerField(db_default=0, default=0)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{'approved' if self.approves else 'rejected'} by {self.voter}"


#: A path pattern that matches nothing, since U+0001 is taken out of every path that is matched.
_NO_PATH = "**/one exact\x01call"


class RuleException(models.Model):
    """Lets one person or team make one call, or more that one rule stops, for a time."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        REVOKED = "revoked"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="exceptions")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    requester = models.ForeignKey(User, models.CASCADE, related_name="+")
    #: Whether it covers everyone in the team, rather than only the requester.
    whole_team = models.BooleanField(default=False)
    rule = models.CharField(max_length=200)
    command = models.CharField(max_length=2000, blank=True)
    path = models.CharField(max_length=2000, blank=True)
    reason = models.CharField(max_length=2000)
    #: How long it lasts once approved.
    hours = models.PositiveIntegerField()
    max_uses = models.PositiveIntegerField(null=True, blank=True)
    uses = models.PositiveIntegerField(default=0)
    #: The record of the denial that prompted the request, if any.
    record_id = models.UUIDField(null=True, blank=True)
    state = models.TextField(choices=State, default=State.PENDING)
    approver = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    note = models.TextField(blank=True)
    #: Set if an organization admin granted it on a locked rule. Otherwise a lock suspends it.
    locked_too = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    #: The key of that denial's call, and every rule that stopped it. That call is always covered.
    call_key = models.TextField(blank=True, db_default="", default="")
    call_rules = models.JSONField(blank=True, db_default=[], default=list)
    #: It covers that call and no other.
    exact = models.BooleanField(db_default=False, default=False)
    #: When it was revoked or used up, and who revoked it. `expires_at` keeps what was granted.
    ended_at = models.DateTimeField(null=True, blank=True)
    ended_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    #: For an allowance: the one session that it covers, and the request whose approvers gave it.
    session = models.TextField(blank=True, db_default="", default="")
    approval = models.ForeignKey(
        Approval, models.CASCADE, null=True, blank=True, related_name="allowances"
    )

    def __str__(self) -> str:
        return f"{self.rule} for {self.team if self.whole_team else self.requester}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        """A gate that predates `exact` or `session` takes no pattern to waive the whole rule."""
        path, self.path = self.path, _NO_PATH if self.exact or self.session else self.path
        try:
            super().save(*args, **kwargs)
        finally:
            self.path = path

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        exception = super().from_db(*args, **kwargs)
        if vars(exception).get("path") == _NO_PATH and (exception.exact or exception.session):
            exception.path = ""
        return exception

    @property
    def scope(self) -> str:
        """What it covers, in a few words."""
        if self.session:
            return "one session"
        return "one exact call" if self.exact else self.command or self.path or "the whole rule"

    @property
    def allowed(self) -> list[Demand]:
        """For an allowance, the terms that were met. It does not waive the rule on any others."""
        demands = self.approval.demanded if self.approval else []
        return [one for one in demands if one.rule == self.rule]

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys([self.rule, *self.call_rules]))

    @property
    def standing(self) -> str:
        """Its state, with an approved one told apart as `active`, `expired` or `used up`."""
        if self.state != self.State.APPROVED or self.expires_at is None:
            return self.state
        if self.max_uses is not None and self.uses >= self.max_uses:
            return "used up"
        return "active" if self.expires_at > timezone.now() else "expired"

    @property
    def ends_at(self) -> datetime | None:
        """When it ends or ended, if that is known."""
        if self.standing in ("active", "expired"):
            return self.expires_at
        return self.ended_at and min(self.ended_at, self.expires_at or self.ended_at)


class Report(models.Model):
    """Someone says that a rule stopped honest work."""

    class State(models.TextChoices):
        OPEN = "open"
        CONFIRMED = "confirmed"
        DISMISSED = "dismissed"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="reports")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    reporter = models.ForeignKey(User, models.CASCADE, related_name="+")
    record_id = models.UUIDField()
    rule = models.TextField()
    comment = models.TextField(blank=True)
    state = models.TextField(choices=State, default=State.OPEN)
    reviewer = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    note = models.TextField(blank=True)
    #: The policy set whose draft holds it as a test.
    saved_in = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organization", "record_id"], name="one_report")
        ]

    def __str__(self) -> str:
        return f"{self.rule} reported by {self.reporter}"


class Freeze(models.Model):
    """Denies every tool call of a session, a person, a team or the organization."""

    class Scope(models.TextChoices):
        SESSION = "session"
        PERSON = "person"
        TEAM = "team"
        ORGANIZATION = "organization"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="freezes")
    scope = models.TextField(choices=Scope)
    #: The team that is frozen, or the one that the person or session belongs to.
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")
    person = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    session = models.TextField(blank=True)
    reason = models.TextField()
    #: Null if a critical finding set it.
    author = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    lifted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        if self.scope == self.Scope.SESSION:
            return f"the session {self.session} of {self.person}"
        if self.scope == self.Scope.PERSON:
            return str(self.person)
        return f"the team {self.team}" if self.team else "the whole organization"

    @property
    def set_by(self) -> str:
        return self.author.email if self.author else "Hookgate"


class Topic(models.TextChoices):
    APPROVAL = "approval", "Held calls"
    ESCALATION = "escalation", "Held calls that go unanswered"
    EXCEPTION = "exception", "Requests for exceptions"
    REPORT = "report", "Wrong blocks"
    FINDING = "finding", "Findings"
    FREEZE = "freeze", "Freezes"
    HEALTH = "health", "The service's health"


def default_topics() -> list[str]:
    return ["approval", "exception", "report"]


class Channel(models.Model):
    """Where people are told of the topics that they chose."""

    class Kind(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack"
        TEAMS = "teams", "Microsoft Teams"
        WEBHOOK = "webhook", "Signed webhook"
        SLACK_APP = "slack_app", "Slack app, with buttons"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="channels")
    #: Null if the channel serves every team.
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")
    kind = models.TextField(choices=Kind)
    #: What may be shown of the target: a webhook's address is itself a credential.
    label = models.TextField()
    sealed_target = models.TextField()
    sealed_secret = models.TextField(blank=True)
    last_error = models.TextField(blank=True)
    last_sent_at = models.DateTimeField(null=True)
    #: When the first of its current run of failures happened.
    failing_since = models.DateTimeField(null=True)
    #: After a failure, nothing but an admin's test is sent to it before this.
    paused_until = models.DateTimeField(null=True)
    #: Tells it from others, since every Slack channel has the same label.
    name = models.TextField(blank=True, default="", db_default="")
    topics = models.JSONField(default=default_topics, db_default=default_topics())
    #: It hears of no finding below this.
    min_severity = models.TextField(choices=Finding.Severity, default="low", db_default="low")
    #: Globs over rule ids. If there are any, it hears only of those rules.
    rules = models.JSONField(default=list, db_default=[], blank=True)

    def __str__(self) -> str:
        where = f"{self.kind} to {self.label}"
        return f"{self.name} ({where})" if self.name else where

    @property
    def topic_labels(self) -> list[str]:
        return [label for topic, label in Topic.choices if topic in self.topics]


class Delivery(models.Model):
    """A notification that is still to be sent. It is deleted once sent or given up."""

    id = models.UUIDField(primary_key=True, default=new_id)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    notice = models.JSONField()
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=clock.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.id} by {self.channel}"


class NoticeGroup(models.Model):
    """Like notices to one channel. Repeats wait here, and go out as one."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="groups")
    key = models.TextField()
    #: How many notices the group has sent.
    sent = models.PositiveIntegerField(default=0)
    #: How many repeats wait, and the newest of them.
    waiting = models.PositiveIntegerField(default=0)
    notice = models.JSONField(default=dict)
    #: It sends nothing before this.
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="one_notice_group")]

    def __str__(self) -> str:
        return f"{self.waiting} for {self.channel}"


class SlackApp(models.Model):
    """The organization's own app, installed in one Slack workspace."""

    organization = models.OneToOneField(Organization, models.CASCADE, related_name="+")
    workspace_id = models.TextField()
    workspace = models.TextField()
    sealed_token = models.TextField()
    sealed_signing_secret = models.TextField()

    def __str__(self) -> str:
        return f"the Slack app in {self.workspace}"


class SlackLink(models.Model):
    """The Slack user who acts as a member."""

    app = models.ForeignKey(SlackApp, models.CASCADE, related_name="links")
    member = models.OneToOneField(Member, models.CASCADE, related_name="+")
    #: Empty until the member's code has been typed in Slack.
    slack_user = models.TextField(blank=True)
    code_digest = models.TextField(blank=True)
    code_expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["app", "slack_user"], condition=~Q(slack_user=""), name="one_slack_link"
            )
        ]

    def __str__(self) -> str:
        return f"{self.member} in Slack"


class SlackMessage(models.Model):
    """A request's message in Slack, which is kept up to date."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+")
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="+")
    #: Slack's id of the channel, and of the message in it.
    conversation = models.TextField()
    ts = models.TextField()
    #: What it is headed while the request is pending.
    title = models.TextField()
    #: How the request stood when the message was posted, or its last update was queued.
    stage = models.TextField()
    #: The request has closed, so no further update will be due.
    settled = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(settled=False), name="slack_to_watch")]

    def __str__(self) -> str:
        return f"{self.ts} in {self.conversation}"


class SlackRequest(models.Model):
    """A signed request that has been taken, and is refused if it comes again."""

    digest = models.CharField(primary_key=True, max_length=64)
    at = models.DateTimeField(default=clock.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
