import json
from typing import Any

from django.core.validators import RegexValidator
from django.db import models

from audit.ingest.entries import new_id
from audit.support.encryption import seal, unseal
from policies.tenants.models import Organization

name_validator = RegexValidator(
    r"^[a-z0-9](?:[a-z0-9.-]|_[a-z0-9.-])*\Z",
    "Use the name that agents have for it, as in mcp__NAME__tool: letters, digits, hyphens, dots"
    " and single underscores.",
)
_ANSWERS = {
    200: "healthy",
    401: "needs sign-in",
    403: "needs sign-in",
    404: "not found",
    410: "not found",
    None: "reachable",  # an earlier version checked it, and did not keep the answer
}


class McpServer(models.Model):
    """A shared remote server that an admin registered. Only these are ever probed."""

    class State(models.TextChoices):
        UNKNOWN = "unknown"
        HEALTHY = "healthy"
        UNHEALTHY = "unhealthy"

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="mcp_servers")
    #: The name is always in lower case.
    name = models.CharField(max_length=100, validators=[name_validator])
    #: The scheme and host of each address, for people. The rest can hold a credential.
    origin = models.TextField()
    restart_origin = models.TextField(blank=True)
    sealed = models.TextField()

    state = models.TextField(choices=State, default=State.UNKNOWN)
    last_error = models.TextField(blank=True)
    #: Reconnects that have failed in a row.
    attempts = models.PositiveIntegerField(default=0)
    checked_at = models.DateTimeField(null=True, blank=True)
    healthy_at = models.DateTimeField(null=True, blank=True)
    #: After a recovery, a reported failure starts no reconnect before this.
    trusted_until = models.DateTimeField(null=True, blank=True)
    #: When an agent's call last failed.
    failed_at = models.DateTimeField(null=True, blank=True)
    next_retry_at = models.DateTimeField(null=True, blank=True, db_index=True)
    #: Set while a worker is reconnecting. After this time another worker may take over.
    claimed_until = models.DateTimeField(null=True, blank=True)
    #: The settings of `mcp.health` in the team whose call failed last.
    timing = models.JSONField(default=dict, blank=True)
    #: How the last check that reached it was answered: 200 for a whole handshake, or else a 4xx.
    http_status = models.PositiveSmallIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["organization", "name"], name="mcp_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def known_state(self) -> str:
        """A 4xx answer shows that something listens, but not that the server works."""
        refused = self.state == self.State.HEALTHY and self.http_status not in (200, None)
        return self.State.UNKNOWN if refused else self.state

    @property
    def standing(self) -> str:
        """What is known of it. `state` is `healthy` after any 4xx, which lifts denials too."""
        if self.state != self.State.HEALTHY:
            return "not checked" if self.state == self.State.UNKNOWN else self.state
        return _ANSWERS.get(self.http_status, "refusing")

    @property
    def access(self) -> dict[str, Any]:
        """`url`, `headers`, `restart_url` and `restart_secret`. Raises `CannotUnseal`."""
        return dict(json.loads(unseal(self.sealed)))

    @access.setter
    def access(self, values: dict[str, Any]) -> None:
        self.sealed = seal(json.dumps(values))
