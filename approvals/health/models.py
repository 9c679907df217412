"""These rows are about the service. Times are the database's own."""

from django.db import models

from audit.ingest.entries import new_id


class Heartbeat(models.Model):
    """When one process last showed that it was working."""

    #: The role, host name and process id.
    process = models.TextField(primary_key=True)
    role = models.TextField()
    host = models.TextField()
    started_at = models.DateTimeField()
    at = models.DateTimeField()
    #: It was stopped in good order, so there is no need to wait for its next beat.
    stopped = models.BooleanField(default=False)
    #: The public half of its signing key, which tells one secret key from another.
    public_key = models.TextField()
    #: Seconds by which its clock is ahead of the database's.
    clock_offset = models.FloatField()

    def __str__(self) -> str:
        return self.process


class Tick(models.Model):
    """When a scheduled task last came all the way through one queue."""

    queue = models.TextField(primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.queue


class Incident(models.Model):
    """A spell of problems that an organization's channels are told of. It ends with its row."""

    id = models.UUIDField(primary_key=True, default=new_id)
    org_id = models.UUIDField(unique=True)
    #: When each current problem was first seen, in seconds since 1970.
    seen = models.JSONField(default=dict)
    #: The problems that channels were told of.
    told = models.JSONField(default=list)
    #: When any problem was last seen.
    last_at = models.DateTimeField()

    def __str__(self) -> str:
        return ", ".join(self.seen)
