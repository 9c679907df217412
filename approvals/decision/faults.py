"""What a fault of the service's own, or a lack of time, means for the call."""

import dataclasses
import traceback

from msgspec.structs import replace

from approvals.clients.events import POST_TOOL, PRE_TOOL, TOOL_FAILURE, Event
from approvals.decision.inputs import Caller, Hook
from approvals.decision.masking import unsearched
from approvals.decision.outcome import Decision, verdict_of, write_up
from approvals.decision.record import Ruling
from policies.engine.verdicts import Hit, Outcome

FAULT_RULE = "gate.error"
FAULT_REASON = (
    "Hookgate could not check or record it, and the policy then stops the call."
    " Try again, and tell the developer if it goes on."
)


def unfinished(caller: Caller, event: Event, rule: str, reason: str) -> Hit:
    """The denial of a call that got no verdict. In a dry run it binds only if rules are locked."""
    enforced = caller.policy.has_locks or not caller.policy.settings.dry_run
    freeze = caller.overrides.freeze_on(event.session)
    return freeze or Hit(rule, Outcome.DENY, reason, enforced=enforced)


def undecided(caller: Caller, hook: Hook, now: int, error: Exception) -> Decision:
    """For a fault outside `decide`, such as one in fetching the session's state."""
    ruling = Ruling(hook.event.workspace or hook.event.cwd)
    try:
        ruling = unchecked(caller, hook, ruling, error)
        return write_up(caller, hook, ruling, now)
    except Exception:
        return without_text(caller, hook, now, ruling, error)


def unchecked(caller: Caller, hook: Hook, ruling: Ruling, error: Exception) -> Ruling:
    """For an event that no rule has seen. If it is a result, it may hold a secret."""
    ruling = following_on_error(caller, hook.event, ruling, error)
    if hook.event.name in (POST_TOOL, TOOL_FAILURE):
        ruling.masking = unsearched(caller, hook.client, hook.event)
    return ruling


def following_on_error(caller: Caller, event: Event, ruling: Ruling, error: Exception) -> Ruling:
    """A fault follows the team's `on_error`, but lets no call past a freeze or an unseen lock."""
    policy, verdict = caller.policy, ruling.verdict
    faults = [*ruling.extra.get("faults", ()), f"Hookgate failed with {type(error).__name__}."]
    unseen = verdict is None and policy.has_locks
    if event.name == PRE_TOOL and (freeze := caller.overrides.freeze_on(event.session)):
        verdict = verdict_of(freeze)
    elif event.name == PRE_TOOL and (unseen or policy.settings.on_error == "deny"):
        enforced = unseen or not policy.settings.dry_run
        denial = Hit(FAULT_RULE, Outcome.DENY, FAULT_REASON, enforced=enforced)
        verdict = verdict_of(*(verdict.hits if verdict else ()), denial)
    return replace(ruling, verdict=verdict, extra=ruling.extra | {"faults": faults})


def without_text(
    caller: Caller, hook: Hook, now: int, ruling: Ruling, error: Exception
) -> Decision:
    """For a record that could not be made or written, perhaps for its text. A denial stands."""
    ruling = following_on_error(caller, hook.event, ruling, error)
    binding = ruling.verdict.binding if ruling.verdict else None
    verdict = verdict_of(dataclasses.replace(binding, matched="")) if binding else None
    bare = Hook(Event(hook.event.name[:200], tool="unknown", input={}), hook.client, hook.id)
    decision = write_up(
        caller, bare, replace(ruling, workspace="", verdict=verdict, redactor=None), now
    )
    decision.hold = None
    return decision


def describe_error(error: Exception) -> str:
    """Without its message, which could quote the agent's text."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
