from django.db import models

from audit.ingest.entries import new_id


class SessionLog(models.Model):
    """What analysis has gathered of one session, and its review."""

    id = models.UUIDField(primary_key=True, default=new_id)
    #: The key under which the gate keeps this session's state.
    key = models.TextField(unique=True)
    org_id = models.UUIDField()
    team_id = models.UUIDField(null=True)
    team = models.TextField()
    person_id = models.UUIDField(null=True)
    person = models.TextField()
    session = models.TextField()
    workspace = models.TextField()
    started_at = models.DateTimeField()
    last_at = models.DateTimeField(db_index=True)
    #: The sequence number of the last record counted, so that none is counted twice.
    seq = models.BigIntegerField(default=0)
    #: A packed `Tally`. It holds redacted prompts, and is emptied long before the row goes.
    tally = models.BinaryField(default=b"")
    #: Null until the session is first reviewed.
    totals = models.JSONField(null=True)
    candidates = models.JSONField(default=list)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["org_id", "id"], name="session_log_by_time"),
            models.Index(fields=["org_id", "session"], name="session_log_by_session"),
        ]

    def __str__(self) -> str:
        return self.session


class WorkerResultRow(models.Model):
    """A worker result, stored for every gate to read. See `approvals.analysis.worker_results`."""

    key = models.TextField(primary_key=True)
    edition = models.BigIntegerField(db_index=True)
    #: When the event behind this result happened.
    at = models.DateTimeField()
    expires_at = models.DateTimeField(db_index=True)
    #: The key of the session that it comes from, if any.
    source = models.TextField()
    text = models.TextField()

    class Meta:
        db_table = "analysis_bulletin"  # the name that it was released under

    def __str__(self) -> str:
        return self.key


class Edition(models.Model):
    """A one-row counter. Posting locks it, so editions commit in order and no gate skips one."""

    number = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.number)
