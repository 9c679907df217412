"""These rows are about the service, and belong to no tenant. Times are the database's own."""

from django.db import models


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
