from datetime import timedelta
from uuid import UUID

from django.db import models

#: The events on which something was decided.
DECIDING = ("PreToolUse", "Refused")
#: Where each band of decision times starts, in microseconds.
BANDS = (0, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 100_000)
#: Verdicts that, when enforced, can wait for a person. Their time is not the gate's.
WAITING = ("review", "ask")
#: Stands for the person in a row that totals a team.
EVERYONE = UUID(int=0)
#: `hookgate connect doctor` sends these. They are no sign of an agent at work.
TRIAL_SESSIONS = "hookgate-doctor-"
SILENT_AFTER = timedelta(days=3)


class Total(models.Model):
    """Each decision counts four times: in its hour and its day, for its person and its team."""

    class Span(models.TextChoices):
        HOUR = "hour"
        DAY = "day"

    org_id = models.UUIDField()
    span = models.TextField(choices=Span)
    person_id = models.UUIDField()
    start = models.DateTimeField()
    team_id = models.UUIDField()
    count = models.BigIntegerField()

    class Meta:
        abstract = True


TOTAL_KEY = ("org_id", "span", "person_id", "start", "team_id")


class VerdictTotal(Total):
    verdict = models.TextField()
    enforced = models.BooleanField()
    rule = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=[*TOTAL_KEY, "verdict", "enforced", "rule"], name="one_verdict_total"
            )
        ]

    def __str__(self) -> str:
        return f"{self.count} {self.verdict}"


class TimeTotal(Total):
    #: One of `BANDS`.
    band = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=[*TOTAL_KEY, "band"], name="one_time_total")]

    def __str__(self) -> str:
        return f"{self.count} from {self.band} µs"


class Sighting(models.Model):
    """When one kind of agent was heard from, for a person or one of their services."""

    org_id = models.UUIDField()
    person_id = models.UUIDField()
    team_id = models.UUIDField()
    #: Empty for the person's own tokens.
    service = models.TextField()
    client = models.TextField()
    person = models.TextField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    events = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org_id", "person_id", "team_id", "service", "client"], name="one_sighting"
            )
        ]

    def __str__(self) -> str:
        return f"{self.client} of {self.service or self.person}"


class Checkup(models.Model):
    """When `doctor`'s call last came through the hooks of one of a person's own agents."""

    org_id = models.UUIDField()
    person_id = models.UUIDField()
    team_id = models.UUIDField()
    client = models.TextField()
    last_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org_id", "person_id", "team_id", "client"], name="one_checkup"
            )
        ]

    def __str__(self) -> str:
        return f"checkup of {self.client}"
