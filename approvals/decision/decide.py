"""The one decision. The gate, its pool, `explain`, the playground and replay all come here."""

from approvals.clients.events import POST_TOOL, PRE_TOOL, PROMPT, TOOL_FAILURE, Event
from approvals.connect import doctor
from approvals.decision.asking import take_asker
from approvals.decision.checks.run import CheckRun
from approvals.decision.checks.table import run_checks
from approvals.decision.faults import describe_error, unchecked, without_text
from approvals.decision.inputs import Caller, Hook, State
from approvals.decision.machine import repo_and_branch
from approvals.decision.outcome import Decision, deny_unjudged, write_up
from approvals.decision.record import Ruling
from approvals.sessions.histories import seal, unseal
from approvals.sessions.state import Changes, Health, Session, fit_to_keep, pack, unpack
from policies.engine.calls import Call
from policies.engine.effects import Access, Effects, ToolKind
from policies.engine.learning import take_context
from policies.engine.paths import Place
from policies.engine.rules import Meter, effects_under
from policies.engine.rules.tracing import MAX_ITEMS, shorten
from policies.engine.verdicts import Hit, Outcome, Verdict

STATE_AWAY = "Session state could not be reached; rules that need it stood aside."
#: The answer to the harmless command by which a developer sees that an agent is guarded.
CONNECTION_TEST = Hit(
    doctor.RULE,
    Outcome.DENY,
    "This command is a test of the connection, and is always denied.",
    instead="Tell the developer that it was blocked, so Hookgate is working.",
)
_READ = (PRE_TOOL, POST_TOOL, TOOL_FAILURE, PROMPT)


def decide(
    caller: Caller, hook: Hook, state: State, now: int, meter: Meter | None = None
) -> Decision:
    """`now` is in microseconds since 1970. It changes nothing that it is given, but the meter."""
    event = hook.event
    try:
        if event.name == PRE_TOOL and (denial := _early_denial(caller, event)):
            return deny_unjudged(caller, hook, now, denial, _last_checkout(caller, event, state))
        ruling, changes, errors = _apply_rules(caller, hook, state, now, meter)
    except Exception as error:
        ruling, changes, errors = Ruling(event.workspace or event.cwd), {}, [error]
        ruling = unchecked(caller, hook, ruling, error)
    try:
        decision = write_up(caller, hook, ruling, now)
    except Exception as error:
        decision, errors = without_text(caller, hook, now, ruling, error), [*errors, error]
    decision.changes = changes
    if errors:
        decision.errors = list(map(describe_error, errors))
    return decision


def _early_denial(caller: Caller, event: Event) -> Hit | None:
    if isinstance(event.input, dict) and event.input.get("command") == doctor.COMMAND:
        return CONNECTION_TEST
    return caller.overrides.freeze_on(event.session)


def _last_checkout(caller: Caller, event: Event, state: State) -> tuple[str, str]:
    session = unpack(Session, state.stored.get(state.keys[0], b""))
    place = Place.of(event.cwd, event.workspace or session.workspace)
    return repo_and_branch(unseal(session.history), place, not caller.metadata_only)


def _apply_rules(
    caller: Caller, hook: Hook, state: State, now: int, meter: Meter | None
) -> tuple[Ruling, Changes, list[Exception]]:
    event, stored, (session_key, health_key) = hook.event, state.stored, state.keys
    session = unpack(Session, stored.get(session_key, b""))
    health = unpack(Health, stored.get(health_key, b""))
    workspace = event.workspace or session.workspace or event.cwd
    if not state.away:
        session.started = session.started or now / 1e6
        if workspace != session.workspace and fit_to_keep(workspace):
            session.workspace = workspace
    client = hook.client
    history = unseal(session.history)
    if hook.context is not None:
        take_context(history, hook.context, workspace)
        session.history = seal(history)
    call = Call(
        *(event.tool, event.input, event.cwd, workspace, client.name, event.mcp, event.truncated),
        history,
        take_asker(caller, event, session, now / 1e6),
    )
    call.secret_patterns, call.redacted = caller.secret_patterns, caller.simulated
    if event.name == PROMPT:
        call.tool, call.input, call.prompt = "prompt", {"prompt": event.details.get("prompt")}, True
    if event.name in _READ:
        effects = hook.effects or effects_under(caller.policy, call)
    else:
        effects = Effects(ToolKind.OTHER, Place.of(event.cwd, workspace))
    run = CheckRun(
        *(caller, client, event, call, effects, Verdict(effects), now / 1e6),
        *(session_key, session, health, state.results, state.away),
    )
    run_checks(run, meter)
    tell = hook.outdated and not (state.away or run.stopped()) and session.first_time(hook.outdated)

    if event.failed and event.name == POST_TOOL:
        run.extra["failed"] = True
    if event.truncated:
        run.extra["truncated"] = True
    changes = {}
    if state.away:
        run.extra["faults"] = [STATE_AWAY]
    else:
        for key, value in ((session_key, session), (health_key, health)):
            if key and (new := pack(value)) != (old := stored.get(key, b"")):
                changes[key] = old, new
    verdict = run.verdict
    said = event.name == PRE_TOOL or verdict.hits or verdict.notes
    ruling = Ruling(workspace, verdict if said else None, run.context, run.extra, run.withheld)
    ruling.call_keys, ruling.masking, ruling.redactor = run.call_keys, run.masking, run.redactor
    if tell:
        ruling.notice = hook.outdated
    if effects.paths and not said:
        changed = (one.path for one in effects.paths[:MAX_ITEMS] if one.access is not Access.READ)
        ruling.changed = list(map(shorten, changed))
    if session.history:
        ruling.checkout = repo_and_branch(history, effects.place, not caller.metadata_only)
    return ruling, changes, run.errors
