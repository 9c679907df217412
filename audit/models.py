"""The trail. Rows hold plain ids and names, so they outlive what they describe."""

from contextlib import suppress
from functools import cached_property
from typing import Any
from uuid import UUID

import msgspec
from django.db import models

from audit import clock
from audit.ingest.entries import new_id
from audit.support.encryption import CannotUnseal, unseal


class Record(models.Model):
    """One hook event or administrative change: who, what and the verdict, without the text."""

    class Kind(models.TextChoices):
        HOOK = "hook"
        CHANGE = "change"

    id = models.UUIDField(primary_key=True)
    org_id = models.UUIDField()
    #: The record's place in the chain. It is given at ingest, so a late record still extends it.
    seq = models.BigIntegerField()
    at = models.DateTimeField()
    kind = models.TextField(choices=Kind)
    #: A hook event such as `PreToolUse`, or a change such as `team.updated`.
    event = models.TextField()
    team_id = models.UUIDField(null=True)
    team = models.TextField()
    person_id = models.UUIDField(null=True)
    person = models.TextField()
    #: The service that made the call. `person` is the same name, or a service token's maker.
    service = models.TextField()
    client = models.TextField()
    host = models.TextField()
    session = models.TextField()
    subagent = models.TextField()
    workspace = models.TextField()
    tool = models.TextField()
    call_id = models.TextField()
    #: A keyed hash of the tool's whole input, which pairs events that carry no call id.
    input_hash = models.TextField()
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
    #: An `ErasureMarker` as JSON, if an erasure has changed the record.
    erased = models.TextField(null=True)  # noqa: DJ001  (a default would rewrite SQLite's table)

    class Meta:
        # Each ends in the id, so the newest matches of a filter are read without a sort. A place
        # in the chain cannot be unique across partitions; the chain's lock sees to that.
        indexes = [
            models.Index(fields=["org_id", "seq"], name="record_by_place"),
            models.Index(fields=["org_id", "id"], name="record_by_time"),
            models.Index(fields=["team_id", "id"], name="record_for_reviewer"),
            models.Index(fields=["person_id", "id"], name="record_for_developer"),
            *(
                models.Index(fields=["org_id", name, "id"], name=f"record_by_{name}")
                for name in ("team", "person", "session", "client", "host", "event", "tool")
            ),
            models.Index(
                fields=["org_id", "verdict", "id"],
                name="record_by_verdict",
                condition=~models.Q(verdict="pass"),
            ),
            models.Index(
                fields=["org_id", "rule", "id"], name="record_by_rule", condition=~models.Q(rule="")
            ),
            models.Index(
                fields=["org_id", "id"], name="record_changes", condition=models.Q(kind="change")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.event} {self.id}"

    @property
    def summary(self) -> str:
        return self.payload.summary if hasattr(self, "payload") else ""

    @property
    def by(self) -> str:
        """Who made a change. The record of an erasure says so even once they are erased."""
        if self.event in Erasure.EVENTS and (sealed := self.content.get("sealed_person")):
            with suppress(CannotUnseal):
                return unseal(sealed)
        return self.person

    @property
    def repo(self) -> str:
        return str(self.content.get("repo", ""))

    @property
    def branch(self) -> str:
        return str(self.content.get("branch", ""))

    @property
    def identity(self) -> dict[str, str] | None:
        """How the caller's identity was established."""
        return self.content.get("identity")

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
    seq = models.BigIntegerField()
    summary = models.TextField()
    #: The paths touched and the hosts reached, one to a line.
    paths = models.TextField()
    hosts = models.TextField()
    #: JSON, kept as the very text that was digested.
    body = models.TextField()

    def __str__(self) -> str:
        return self.summary


class RecordAction(models.Model):
    """An index of records by the actions in their traces. The chain covers only the traces.

    It is a table of its own so that an upgrade builds no index over a large trail.
    """

    pk = models.CompositePrimaryKey("record_id", "action", "target")
    record = models.ForeignKey(
        Record, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="actions"
    )
    org_id = models.UUIDField()
    action = models.TextField()
    target = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["org_id", "action", "target", "record"], name="record_by_action")
        ]

    def __str__(self) -> str:
        return f"{self.action} on {self.target}"


class RecordCheckout(models.Model):
    """An index of records by the repository and branch in their payloads, with which it expires."""

    record = models.OneToOneField(
        Record, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="checkout"
    )
    org_id = models.UUIDField()
    repo = models.TextField()
    branch = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["org_id", name, "record"], name=f"record_by_{name}")
            for name in ("repo", "branch")
        ]

    def __str__(self) -> str:
        return f"{self.repo} on {self.branch}"


class RecordSecret(models.Model):
    """An index of records by the fingerprints in their `secrets`."""

    pk = models.CompositePrimaryKey("record_id", "fingerprint")
    record = models.ForeignKey(
        Record, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    org_id = models.UUIDField()
    fingerprint = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["org_id", "fingerprint", "record"], name="record_by_secret")
        ]

    def __str__(self) -> str:
        return self.fingerprint


class Chain(models.Model):
    """The end of an organization's hash chain. Whoever appends holds this row's lock."""

    org_id = models.UUIDField(primary_key=True)
    seq = models.BigIntegerField(default=0)
    hash = models.BinaryField(default=b"")
    #: Whether the organization has had an erasure, which arriving records must then pass.
    has_erasures = models.BooleanField(default=False, db_default=False)

    def __str__(self) -> str:
        return f"{self.org_id} at {self.seq}"


class Checkpoint(models.Model):
    """A signed `Statement` of the chain's hash at one place."""

    class Kind(models.TextChoices):
        #: The chain reached this far.
        HEAD = "head"
        #: Retention removed the records, or only their payloads, up to here.
        RECORDS = "records-expired"
        PAYLOADS = "payloads-expired"

    org_id = models.UUIDField()
    kind = models.TextField(choices=Kind)
    seq = models.BigIntegerField()
    hash = models.TextField()
    at = models.DateTimeField()
    key = models.TextField()
    signature = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["org_id", "kind", "seq"], name="checkpoint_by_place")]

    def __str__(self) -> str:
        return f"{self.kind} at {self.seq}"


class Erasure(models.Model):
    """An owner's order to erase a person or one record's text, and how far it has come."""

    #: The changes that record one. No erasure takes their text.
    EVENTS = ("person.erased", "record.erased")

    id = models.UUIDField(primary_key=True, default=new_id)
    org_id = models.UUIDField(db_index=True)
    person_id = models.UUIDField(null=True)
    record_id = models.UUIDField(null=True)
    #: A keyed hash of the person's address, by which late records and sign-ins are recognized.
    address_key = models.TextField(blank=True)
    #: A sealed `Subject`. It is wiped at the end.
    sealed_subject = models.TextField(blank=True)
    #: The last place in the chain that is done, and that of the change which records it.
    seq = models.BigIntegerField(default=0)
    through = models.BigIntegerField(default=0)
    #: How many stored records it has changed, and the labels of the tables that are done.
    records = models.BigIntegerField(default=0)
    tables = models.JSONField(default=list)
    started_at = models.DateTimeField()
    #: A worker leaves it alone until then, as a request is on it or it has just failed.
    due_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    #: When the person joined again. What they do from then on is recorded as usual.
    returned_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"erasure {self.id}"

    @property
    def state(self) -> str:
        return "done" if self.finished_at else "running"


class Permit(models.Model):
    """Lets an erasure past the triggers for one record. It never outlives its transaction."""

    record_id = models.UUIDField(primary_key=True)

    def __str__(self) -> str:
        return f"permit for {self.record_id}"


class Verification(models.Model):
    """An organization's newest run of verification, and the result of the last that finished."""

    org_id = models.UUIDField(primary_key=True)
    running = models.BooleanField(default=True)
    started_at = models.DateTimeField()
    #: Empty for the daily run.
    started_by = models.TextField(blank=True)
    #: How far the run has come: a `verification.Place`.
    seq = models.BigIntegerField(default=0)
    hash = models.TextField(blank=True)
    signed = models.BigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True, blank=True)
    #: How many records were whole, the place of the last of them, and what was wrong after it.
    records = models.BigIntegerField(default=0)
    whole_through = models.BigIntegerField(default=0)
    fault = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"verification of {self.org_id}"

    @cached_property
    def end(self) -> int:
        """The place of the chain's last record now."""
        chain = Chain.objects.filter(org_id=self.org_id).first()
        return chain.seq if chain else 0


class TrailSettings(models.Model):
    """An organization's retention and redaction settings. Without a row, nothing expires."""

    org_id = models.UUIDField(primary_key=True)
    record_days = models.PositiveIntegerField(null=True, blank=True)
    payload_days = models.PositiveIntegerField(null=True, blank=True)
    legal_hold = models.BooleanField(default=False)
    #: RE2 patterns for the organization's own secrets.
    secret_patterns = models.JSONField(default=list, blank=True)
    #: Whether a critical finding freezes its session.
    freeze_on_critical = models.BooleanField(default=False, db_default=False)
    #: The kinds of personal data that are redacted too, from `audit.redaction.personal`.
    redact_personal = models.JSONField(default=list, db_default=[], blank=True)

    def __str__(self) -> str:
        return f"trail settings of {self.org_id}"


class Destination(models.Model):
    """A SIEM that an organization's records are pushed to, in chain order."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook", "Signed webhook"
        SPLUNK = "splunk", "Splunk HEC"
        OTLP = "otlp", "OpenTelemetry logs (OTLP/HTTP)"

    class Format(models.TextChoices):
        JSONL = "jsonl", "Hookgate's JSON"
        OCSF = "ocsf", "OCSF"

    id = models.UUIDField(primary_key=True, default=new_id)
    org_id = models.UUIDField(db_index=True)
    kind = models.TextField(choices=Kind)
    format = models.TextField(choices=Format)
    #: The address's scheme and host, for people. Its path may hold a credential.
    origin = models.TextField()
    sealed_url = models.TextField()
    sealed_secret = models.TextField()
    #: The sequence number of the last record that the destination accepted.
    seq = models.BigIntegerField(default=0)
    #: No push starts before this time, because a worker is on it or it is backing off.
    due_at = models.DateTimeField(default=clock.now)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    #: The batches after `seq` that Splunk has yet to acknowledge: a sealed `splunk.Pending`.
    sealed_pending = models.TextField(blank=True, default="", db_default="")

    def __str__(self) -> str:
        return f"{self.kind} at {self.origin}"


class RefusalCount(models.Model):
    """How many requests were refused in an hour. Nothing that a sender chose is in the row."""

    #: All zeros for anonymous requests, which had no valid token.
    org_id = models.UUIDField()
    hour = models.DateTimeField()
    reason = models.TextField()
    count = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org_id", "hour", "reason"], name="one_refusal_count")
        ]

    def __str__(self) -> str:
        return f"{self.count} for {self.reason}"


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

    #: The `record_id` of a finding about the trail as a whole.
    NO_RECORD = UUID(int=0)

    id = models.UUIDField(primary_key=True, default=new_id)
    org_id = models.UUIDField()
    state = models.TextField(choices=State, default=State.OPEN)
    #: The same each time that this finding is raised, so a repeated task adds no duplicate.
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
    #: Whether channels were told. What an older release stores counts as told.
    announced = models.BooleanField(default=False, db_default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org_id", "key"], name="one_finding")]
        indexes = [
            models.Index(fields=["org_id", "id"], name="finding_by_time"),
            models.Index(fields=["org_id", "session"], name="finding_by_session"),
            models.Index(
                fields=["org_id", "team_id"], condition=models.Q(state="open"), name="open_findings"
            ),
            models.Index(
                fields=["org_id"], name="finding_to_announce", condition=models.Q(announced=False)
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def rank(self) -> int:
        return self.Severity.values.index(self.severity)
