"""Judges one event against the caller's policy and the session's state."""

from dataclasses import dataclass, field
from typing import Any

from approvals.clients.events import POST_TOOL, PRE_TOOL, Event
from approvals.gate.requests import Request
from approvals.sessions.state import IDLE_SECONDS, PATH_LENGTH, Session, session_key
from approvals.sessions.stores import Store, StoreAway
from policies.engine.calls import Call, SessionView
from policies.engine.effects import Access
from policies.engine.reading import read_effects
from policies.engine.rules import Policy, evaluate
from policies.engine.verdicts import Verdict

SWAP_TRIES = 50


@dataclass(slots=True)
class Judged:
    workspace: str
    verdict: Verdict | None = None
    #: What went wrong on our side, for the record.
    faults: list[str] = field(default_factory=list)
    #: Redacted text for the model that no hit carries.
    context: str = ""
    #: Redacted lines that follow a denial's reason.
    remarks: list[str] = field(default_factory=list)
    #: A person let the call through, although a rule stops it.
    approved: bool = False
    #: More for the record's payload, free of agents' text.
    extra: dict[str, Any] = field(default_factory=dict)


class Judge:
    def __init__(self, store: Store) -> None:
        self.store = store

    async def start(self) -> None:
        """Nothing is connected until it is needed."""

    async def stop(self) -> None:
        await self.store.close()

    async def judge(self, request: Request, event: Event) -> Judged:
        """Judge against the session's state, and again if another call changed it meanwhile."""
        caller = request.caller
        given = (request.client.NAME, event, caller.policy)
        if not event.session:
            return await request.compute(judge_event, *given, Session())
        key = session_key(caller.org_id, caller.identity.person_id, event.session)
        judged = None
        try:
            for _ in range(SWAP_TRIES):
                old = await self.store.read(key, IDLE_SECONDS)
                session = Session.unpack(old)
                judged = await request.compute(judge_event, *given, session)
                new = session.pack()
                if new == old or await self.store.swap(key, old, new, IDLE_SECONDS):
                    return judged
        except StoreAway:
            pass
        judged = judged or await request.compute(judge_event, *given, None)
        judged.faults.append("Session state could not be reached; rules that need it stood aside.")
        return judged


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
