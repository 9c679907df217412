from typing import Any

from django.db import models
from django.utils import timezone

from audit.ingest.entries import new_id
from policies.tenants.models import Organization, Team


class StoredSet(models.Model):
    """A named set of rules: a draft, and the versions that were published from it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="policy_sets")
    name = models.TextField()
    draft = models.TextField(blank=True)
    #: What the draft builds on, if not the current version. What differs is people's own work.
    applied = models.TextField(blank=True, default="", db_default="")
    #: Counts changes to the draft and publications, so that work on an older state is noticed.
    revision = models.PositiveIntegerField(default=0)
    edited_by = models.TextField(blank=True)
    edited_at = models.DateTimeField(default=timezone.now)
    #: A baseline applies to every team, and only there do locks count.
    baseline = models.BooleanField(default=False)
    #: The ids of the teams that made it or were given it. Only their admins can change it.
    keepers = models.JSONField(default=list, db_default=[], blank=True)
    current = models.OneToOneField("Version", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["organization", "name"], name="set_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def unpublished(self) -> bool:
        return self.current is None or self.current.source != self.draft


class Version(models.Model):
    """Published text. It never changes, since decisions name it as what made them."""

    policy_set = models.ForeignKey(StoredSet, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    source = models.TextField()
    author = models.TextField()
    note = models.TextField(blank=True)
    published_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["policy_set", "number"], name="version_number")
        ]

    def __str__(self) -> str:
        return f"{self.policy_set}@{self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A published version cannot be changed.")
        super().save(*args, **kwargs)


class Assignment(models.Model):
    """A team follows the current version of a set."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="assignments")
    policy_set = models.ForeignKey(StoredSet, models.CASCADE, related_name="assignments")
    #: Limits the assignment to the workspaces that match. Such a set can only tighten the policy.
    workspace_glob = models.TextField(blank=True)
    #: The same for repositories, as `host/owner/name`. With both, both must match.
    repo_glob = models.TextField(blank=True, default="", db_default="")
    dry_run = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team", "policy_set", "workspace_glob", "repo_glob"], name="one_assignment"
            )
        ]

    def __str__(self) -> str:
        return f"{self.policy_set} for {self.team}"

    @property
    def where(self) -> str:
        """Its limits, to follow "in". Empty if it has none."""
        repositories = self.repo_glob and f"repository {self.repo_glob}"
        return " of ".join(filter(None, [self.workspace_glob, repositories]))
