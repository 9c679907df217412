from django.db import models
from django.utils import timezone

from audit.ingest.entries import new_id
from policies.models import StoredSet

MOST_RECORDS = 1_000_000


class Replay(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(
        "tenants.Organization", models.CASCADE, null=True, related_name="replays"
    )
    #: Null for a plan's replay: its text is no set's draft, and the set may not exist yet.
    policy_set = models.ForeignKey(StoredSet, models.CASCADE, null=True, related_name="replays")
    author = models.TextField()
    #: The draft, and the organization's `OrgPolicy` as JSON, as they were when it started.
    source = models.TextField()
    published = models.TextField()
    #: For a plan, the `OrgPolicy` that applying its file would give.
    planned = models.TextField(blank=True, default="", db_default="")
    teams = models.ManyToManyField("tenants.Team", related_name="+")
    days = models.PositiveIntegerField()
    #: Rules that the draft changes, but whose effect a replay cannot show.
    unseen_rules = models.JSONField(default=list)
    state = models.TextField(choices=State, default=State.RUNNING)
    #: Null until the worker has counted the records.
    total = models.PositiveIntegerField(null=True)
    done = models.PositiveIntegerField(default=0)
    #: The replay continues with the first record after this id.
    cursor = models.UUIDField()
    started_at = models.DateTimeField(default=timezone.now)
    advanced_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "advanced_at"], name="replay_by_state")]

    def __str__(self) -> str:
        return f"replay of {self.policy_set or 'a plan'}"

    @property
    def running(self) -> bool:
        return self.state == self.State.RUNNING

    @property
    def capped(self) -> bool:
        return self.total == MOST_RECORDS

    @property
    def outdated(self) -> bool:
        return self.policy_set is not None and self.source != self.policy_set.draft


class PlayedSession(models.Model):
    """A session that a running replay is in the middle of."""

    pk = models.CompositePrimaryKey("replay_id", "key")
    replay = models.ForeignKey(Replay, models.CASCADE, related_name="sessions", db_index=False)
    key = models.TextField()
    #: The time of its latest event so far.
    at = models.DateTimeField()
    state = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["replay", "at"], name="played_session_by_time")]

    def __str__(self) -> str:
        return f"session {self.key}"


class Result(models.Model):
    """A record whose verdict would change, or that could not be judged. It holds no text."""

    class Kind(models.TextChoices):
        STRICTER = "stricter", "Stricter"
        LOOSER = "looser", "Looser"
        REDACTED = "redacted", "A secret was redacted from the call"
        CLIPPED = "clipped", "Only the start of the call was kept"
        STATEFUL = "stateful", "It depends on earlier steps that were not kept whole"
        NO_TEXT = "no-text", "The text has expired, or the team stores metadata only"

    CHANGES = (Kind.STRICTER, Kind.LOOSER)

    id = models.UUIDField(primary_key=True, default=new_id)
    replay = models.ForeignKey(Replay, models.CASCADE, related_name="results", db_index=False)
    record_id = models.UUIDField()
    kind = models.TextField(choices=Kind)
    team = models.TextField()
    person = models.TextField()
    rule = models.TextField(blank=True)
    published = models.TextField(blank=True)
    draft = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["replay", "id"], name="result_by_time")]

    def __str__(self) -> str:
        return f"{self.record_id}: {self.kind}"
