from django.db import models

from audit.ingest.entries import new_id


class SessionLog(models.Model):
    """What analysis has gathered of one session, and its review."""

    id = models.UUIDField(primary_key=True, default=new_id)
    #: The same as the key of the session's state in the gate.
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
    #: The last record counted, so that none is counted twice.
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
    """Something that the worker tells every gate. See `approvals.analysis.worker_results`."""

    key = models.TextField(primary_key=True)
    edition = models.BigIntegerField(db_index=True)
    #: When what it tells of happened.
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
    """One row. Whoever posts holds its lock, so editions commit in order and no gate skips one."""

    number = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.number)
