"""What a rule demands of the people who approve a call."""

import msgspec

from policies.engine.verdicts import Hit, Outcome, Verdict


class Escalation(msgspec.Struct, frozen=True):
    #: In minutes, or 0 for the default.
    after: int = 0
    #: Who may then approve too.
    to: tuple[str, ...] = ()


class Demand(msgspec.Struct, frozen=True):
    rule: str
    #: Emails, `role:admin`, `group:on-call` and the like. Empty means any reviewer of the team.
    approvers: tuple[str, ...] = ()
    approvals: int = 1
    #: The developer may approve their own call, in a browser.
    self_approval: bool = False
    #: Left out when unset, since demands are part of the keys that are stored with requests.
    escalation: Escalation | msgspec.UnsetType = msgspec.UNSET

    @property
    def escalate_to(self) -> tuple[str, ...]:
        return self.escalation.to if self.escalation else ()

    @property
    def needs_others(self) -> bool:
        """False if the developer can confirm it alone."""
        return not self.self_approval or self.approvals > 1


def demand_of(hit: Hit) -> Demand | None:
    """None if no approval can let a call past the hit, or none is needed."""
    if hit.outcome != Outcome.REVIEW:
        return Demand(hit.rule, self_approval=True) if hit.outcome == Outcome.ASK else None
    terms = hit.rule, hit.approvers, hit.approvals, hit.self_approval
    if hit.escalate_after or hit.escalate_to:
        return Demand(*terms, Escalation(hit.escalate_after, hit.escalate_to))
    return Demand(*terms)


def demands_of(verdict: Verdict | None, enforces_ask: bool) -> list[Demand]:
    """What must be met before the call runs. Nothing if it needs nobody, or nobody can help."""
    binding = verdict.binding if verdict else None
    held = (Outcome.REVIEW,) if enforces_ask else (Outcome.REVIEW, Outcome.ASK)
    if verdict is None or binding is None or binding.outcome not in held:
        return []
    demands = {demand for hit in verdict.hits if hit.enforced and (demand := demand_of(hit))}
    return sorted(demands, key=lambda one: (msgspec.structs.astuple(one)[:4], str(one.escalation)))
