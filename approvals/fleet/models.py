from django.db import models

from approvals.connect import bundle
from audit.ingest.entries import new_id
from policies.tenants.models import Member, ServiceAccount, Token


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


class Machine(models.Model):
    """Where the connect script put a person's hook token."""

    class Way(models.TextChoices):
        SIGNED_IN = "signed-in", "Signed in"
        ENROLLED = "enrolled", "Enrolled"
        GIVEN = "personal-token", "Given a token"

    id = models.UUIDField(primary_key=True, default=new_id)
    token = models.OneToOneField(Token, models.CASCADE, related_name="machine")
    #: As the script claims it.
    name = models.TextField()
    way = models.TextField(choices=Way)
    #: The name of the service account that enrolled it, which it outlives.
    enrolled_by = models.TextField(default="")
    #: Of the script that last connected it. Empty if that script told none.
    script_version = models.TextField(default="")

    def __str__(self) -> str:
        return self.name

    @property
    def outdated(self) -> bool:
        return self.script_version != bundle.version()


class TrustRule(models.Model):
    """Which CI jobs may trade their OIDC token for a hook token of an account of its own."""

    id = models.UUIDField(primary_key=True, default=new_id)
    account = models.OneToOneField(ServiceAccount, models.CASCADE, related_name="trust_rule")
    #: Spelt as in the issuer's tokens.
    issuer = models.TextField()
    audience = models.TextField()
    #: A pattern, in which `*` stands for any text.
    subject = models.TextField()
    #: How long a job's hook token works.
    minutes = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.account.name


class Job(models.Model):
    """One trade. It is kept while either token could work, so that no second one is made."""

    #: The digest of what identifies the OIDC token.
    digest = models.CharField(max_length=64, primary_key=True)
    token = models.OneToOneField(Token, models.SET_NULL, null=True, related_name="job")
    subject = models.TextField()
    #: The CI system's id for the run, if its token gives one.
    run = models.TextField()
    keep_until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.subject
