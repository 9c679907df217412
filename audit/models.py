"""The trail. Rows hold plain ids and names, so they outlive what they describe."""

from functools import cached_property
from typing import Any

import msgspec
from django.db import models

from audit.entries import new_id


class Record(models.Model):
    """One hook event or administrative change: who, what and the verdict, without the text."""

    class Kind(models.TextChoices):
        HOOK = "hook"
        CHANGE = "change"

    id = models.UUIDField(primary_key=True)
    org_id = models.UUIDField()
    #: Given at ingest, so a record that arrives late still extends the chain.
    seq = models.BigIntegerField()
    at = models.DateTimeField()
    kind = models.TextField(choices=Kind)
    #: A hook event such as `PreToolUse`, or a change such as `team.updated`.
    event = models.TextField()
    team_id = models.UUIDField(null=True)
    team = models.TextField()
    person_id = models.UUIDField(null=True)
    person = models.TextField()
    #: The name of the service token, if one made the call. `person` is then its maker.
    service = models.TextField()
    client = models.TextField()
    host = models.TextField()
    session = models.TextField()
    subagent = models.TextField()
    workspace = models.TextField()
    tool = models.TextField()
    call_id = models.TextField()
    #: What the rules said, whether that was enforced, and what the agent was answered.
    verdict = models.TextField()
    enforced = models.BooleanField()
    answer = models.TextField()
    rule = models.TextField()
    policy_versions = models.JSONField()
    duration_us = models.BigIntegerField()
    secrets = models.JSONField()
    payload_digest = models.BinaryField()
    chain_version = models.SmallIntegerField()
    hash = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org_id", "seq"], name="record_place")]
        indexes = [
            models.Index(fields=["org_id", "id"], name="record_by_time"),
            models.Index(fields=["org_id", "session", "id"], name="record_by_session"),
        ]

    def __str__(self) -> str:
        return f"{self.event} {self.id}"

    @property
    def summary(self) -> str:
        return self.payload.summary if hasattr(self, "payload") else ""

    @cached_property
    def content(self) -> dict[str, Any]:
        """The payload's data; empty once the payload is gone."""
        if not hasattr(self, "payload"):
            return {}
        return msgspec.json.decode(self.payload.body, type=dict[str, Any])


class Payload(models.Model):
    """A record's redacted text. The chain covers only its digest, so it can expire first."""

    record = models.OneToOneField(
        Record, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="payload"
    )
    org_id = models.UUIDField()
    summary = models.TextField()
    #: JSON, kept as the very text that was digested.
    body = models.TextField()

    def __str__(self) -> str:
        return self.summary


class Chain(models.Model):
    """The end of an organization's hash chain. Whoever appends holds this row's lock."""

    org_id = models.UUIDField(primary_key=True)
    seq = models.BigIntegerField(default=0)
    hash = models.BinaryField(default=b"")

    def __str__(self) -> str:
        return f"{self.org_id} at {self.seq}"


class Cursor(models.Model):
    """How far along an organization's chain a background reader has come."""

    org_id = models.UUIDField()
    reader = models.TextField()
    seq = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org_id", "reader"], name="one_cursor")]

    def __str__(self) -> str:
        return f"{self.reader} at {self.seq}"


class Finding(models.Model):
    """Something that analysis saw in stored records, for a person to look at."""

    class Severity(models.TextChoices):
        LOW = "low"
        MEDIUM = "medium"
        HIGH = "high"
        CRITICAL = "critical"

    class State(models.TextChoices):
        OPEN = "open"
        ACKNOWLEDGED = "acknowledged"
        DISMISSED = "dismissed"

    id = models.UUIDField(primary_key=True, default=new_id)
    org_id = models.UUIDField()
    state = models.TextField(choices=State, default=State.OPEN)
    #: Equal for the same finding however often it is raised, so a repeated task doubles nothing.
    key = models.TextField()
    at = models.DateTimeField()
    rule = models.TextField()
    severity = models.TextField(choices=Severity)
    title = models.TextField()
    details = models.JSONField(default=dict)
    record_id = models.UUIDField()
    team_id = models.UUIDField(null=True)
    team = models.TextField()
    person_id = models.UUIDField(null=True)
    person = models.TextField()
    session = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org_id", "key"], name="one_finding")]
        indexes = [
            models.Index(fields=["org_id", "id"], name="finding_by_time"),
            models.Index(fields=["org_id", "session"], name="finding_by_session"),
        ]

    def __str__(self) -> str:
        return self.title
