"""Says how the holder of a hook token came to have it."""

from approvals.decision.inputs import Proof
from policies.tenants.models import Token

#: What `proof_of` reads, for `select_related`.
RELATED = ("machine", "job")


def proof_of(token: Token) -> Proof:
    if machine := getattr(token, "machine", None):
        return Proof(machine.way, machine.enrolled_by)
    if job := getattr(token, "job", None):
        return Proof("ci-job", token.member.email, job.subject, job.run)
    if token.member.is_service:
        return Proof("service-account")
    return Proof("service-token" if token.service_team_id else "personal-token")
