from django.db import models

from policies.tenants.models import Member


class DeviceCode(models.Model):
    """A connect script that waits for someone to approve its sign-in in a browser."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REFUSED = "refused"

    #: The digest of the secret that only the script has.
    digest = models.CharField(max_length=64, primary_key=True)
    #: The code that the person compares in terminal and browser, without its hyphen.
    user_code = models.CharField(max_length=8, unique=True)
    #: The machine's name, as the script claims it.
    host = models.CharField(max_length=80)
    #: Where the request came from, which the script cannot choose.
    address = models.TextField(default="")
    #: The slug of the only organization that may answer. Empty for any.
    org = models.TextField(default="")
    state = models.TextField(choices=State, default=State.PENDING)
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.user_code[:4]}-{self.user_code[4:]}"


class Denial(models.Model):
    """One of an agent's latest denials, and what it then did."""

    class Outcome(models.TextChoices):
        #: Neither the call's result nor the end of the turn has been seen.
        UNKNOWN = "unknown"
        OBEYED = "obeyed"
        IGNORED = "ignored"

    #: The id of the decision that denied the call.
    id = models.UUIDField(primary_key=True)
    org_id = models.UUIDField()
    person_id = models.UUIDField()
    team_id = models.UUIDField()
    service = models.TextField()
    client = models.TextField()
    session = models.TextField()
    at = models.DateTimeField()
    outcome = models.TextField(choices=Outcome, default=Outcome.UNKNOWN)

    class Meta:
        indexes = [models.Index(fields=["org_id", "person_id"], name="denial_by_person")]

    def __str__(self) -> str:
        return f"{self.outcome} by {self.client}"
