"""What an erasure does to organizations and accounts."""

from typing import Any

from django.db.models import QuerySet

from audit.erasure.registry import covers, delete_theirs, exempt
from audit.erasure.subjects import Subject
from policies.tenants import models


def _invitations(subject: Subject, rows: QuerySet[Any]) -> None:
    rows.filter(email=subject.address).delete()


covers(models.Invitation, "organization_id", person=_invitations)
covers(models.Removal, "organization_id", person=delete_theirs("user_id"))
covers(models.FormerMember, "organization_id")
covers(models.Group, "organization_id")
covers(models.ServiceAccount, "organization_id")
covers(models.GroupMapping, "team__organization_id")
covers(models.DirectoryUser, "organization_id", person=delete_theirs("user_id"))
covers(models.DirectoryGroup, "organization_id")
covers(models.DirectoryPlace, "group__organization_id")
covers(models.Token, "member__organization_id")
exempt(
    *(models.Member, models.TeamRole, models.SignInLink, models.ProviderIdentity),
    why="The person's rows go with their membership.",
)
exempt(models.Organization, models.Team, models.Provider, why="They are nobody's own.")
exempt(models.User, why="`erasure` deletes an account that no other organization knows.")
