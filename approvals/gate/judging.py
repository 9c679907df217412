"""Judges one event against the caller's policy and the session's state. No I/O."""

from dataclasses import dataclass, field

from approvals.clients.events import POST_TOOL, PRE_TOOL, Event
from approvals.sessions.state import PATH_LENGTH, Session
from policies.engine.calls import Call, SessionView
from policies.engine.effects import Access
from policies.engine.reading import read_effects
from policies.engine.rules import Policy, evaluate
from policies.engine.verdicts import Verdict


@dataclass(slots=True)
class Judged:
    workspace: str
    verdict: Verdict | None = None
    #: What went wrong on our side, for the record.
    faults: list[str] = field(default_factory=list)


def judge_event(client: str, event: Event, policy: Policy, session: Session | None) -> Judged:
    """Also brings `session` up to date. None stands for state that could not be fetched."""
    workspace = event.workspace or (session and session.workspace) or event.cwd
    if session and len(workspace) <= PATH_LENGTH:
        session.workspace = workspace
    call = Call(event.tool, event.input, event.cwd, workspace, client, event.mcp, event.truncated)

    if event.name == PRE_TOOL:
        view = SessionView(seen=session.seen) if session else SessionView(available=False)
        return Judged(workspace, evaluate(policy, call, view))
    if event.name == POST_TOOL and session and not event.failed:
        for effect in read_effects(call).paths:
            if effect.access == Access.READ:
                session.see(effect.path)
    return Judged(workspace)
