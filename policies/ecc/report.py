"""Says what an import did."""

from collections.abc import Iterator

from policies.ecc.catalogue import RUN_TOOLS
from policies.ecc.plan import Plan
from policies.sets.effective import load_org_policy
from policies.tenants.models import Team


def lines(plan: Plan, team: Team, before: dict[str, object]) -> Iterator[str]:
    """The report. Rules' states are read from the team's policy, so a locked one shows as on."""
    policy = load_org_policy(team.organization_id).policy_for(team.id)
    states = {rule.id: f"{rule.state}{', locked' * rule.locked}" for rule in policy.rules}
    width = min(max(map(len, [*plan.mapped, *plan.local])), 36)
    for name, ids in plan.mapped.items():
        yield f"{name:{width}}  mapped to {', '.join(f'{id} ({states[id]})' for id in ids)}"
    for name, why in plan.local.items():
        yield f"{name:{width}}  stays local: {why}"

    yield ""
    for name, new in plan.switches.items():
        was = "" if new == before[name] else f" (was {_shown(before[name])})"
        yield f"{name}: {_shown(new)}{was}"
    yield from plan.notes
    yield "The profile also brings rules that ECC has no hook for, such as git.force-push."
    if doubled := [name for name in plan.mapped if name not in RUN_TOOLS]:
        yield "\nOnce agents are connected, add these to ECC_DISABLED_HOOKS, or they run twice:"
        yield ",".join(doubled)
        yield "Do not import again with that list, which would turn their rules off here too."
    if kept := [name for name in plan.mapped if name in RUN_TOOLS]:
        yield f"Keep {' and '.join(kept)}: the rule asks for a check, but cannot run one."


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return {True: "on", False: "off"}[value] if isinstance(value, bool) else str(value)
