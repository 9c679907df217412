"""What a rule demands of the people who approve a call."""

import msgspec

from policies.engine.verdicts import Outcome, Verdict


class Demand(msgspec.Struct, frozen=True, order=True):
    rule: str
    #: Emails, or `role:admin` and the like. Empty means any reviewer of the team.
    approvers: tuple[str, ...] = ()
    approvals: int = 1
    #: The developer may approve their own call, in a browser.
    self_approval: bool = False


def demands_of(verdict: Verdict | None, enforces_ask: bool) -> list[Demand]:
    """What must be met before the call runs. Nothing if it needs nobody, or nobody can help."""
    binding = verdict.binding if verdict else None
    held = (Outcome.REVIEW,) if enforces_ask else (Outcome.REVIEW, Outcome.ASK)
    if verdict is None or binding is None or binding.outcome not in held:
        return []
    return sorted(
        {
            Demand(hit.rule, hit.approvers, hit.approvals, hit.self_approval)
            if hit.outcome == Outcome.REVIEW
            else Demand(hit.rule, self_approval=True)
            for hit in verdict.hits
            if hit.enforced and hit.outcome.stops
        }
    )
