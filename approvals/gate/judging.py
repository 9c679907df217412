"""Judges one event against the caller's policy and the session's state."""

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from weakref import WeakValueDictionary

from approvals.checks import running
from approvals.checks.step import Step
from approvals.clients.events import POST_TOOL, PRE_TOOL, TOOL_FAILURE, Event
from approvals.gate import metrics
from approvals.gate.metering import metered
from approvals.gate.requests import Request
from approvals.sessions.bulletins import Board, Bulletins
from approvals.sessions.state import IDLE_SECONDS, Health, Session, fit_to_keep, pack, unpack
from approvals.sessions.stores import Changes, Store, StoreAway
from policies.analysis.keys import health_key, session_key
from policies.engine.calls import Call
from policies.engine.effects import Effects, ToolKind
from policies.engine.paths import Place
from policies.engine.reading import read_effects
from policies.engine.rules import Meter
from policies.engine.tools import split_mcp
from policies.engine.verdicts import Verdict

SWAP_TRIES = 100
_RESULTS = (POST_TOOL, TOOL_FAILURE)
_ABOUT_TOOLS = (PRE_TOOL, *_RESULTS)
AWAY = "Session state could not be reached; rules that need it stood aside."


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


class Judgeable(Protocol):
    #: Of the state that it reads.
    keys: list[str]
    #: Those that name the same one are judged one after another.
    queue: str

    def attempt(self, stored: dict[str, bytes], away: bool) -> Awaitable[tuple[Judged, Changes]]:
        """Its verdict against this state, and what it would change."""


class Judge:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.bulletins = Bulletins()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def start(self) -> None:
        await self.bulletins.start()

    async def stop(self) -> None:
        await self.bulletins.stop()
        await self.store.close()

    async def judge(self, request: Request, event: Event) -> Judged:
        return await self.settle(Case(request, event, self.bulletins))

    async def settle(self, case: Judgeable) -> Judged:
        if not case.queue:
            return await self._settle(case)
        async with self._turns.setdefault(case.queue, asyncio.Lock()):
            return await self._settle(case)

    async def _settle(self, case: Judgeable) -> Judged:
        """Judge against the stored state, and again if another call changed it meanwhile."""
        stored: dict[str, bytes] = {}
        try:
            for _ in range(SWAP_TRIES):
                values = await self.store.read_all(case.keys, IDLE_SECONDS)
                stored = dict(zip(case.keys, values, strict=True))
                judged, changes = await case.attempt(stored, False)
                if not changes or await self.store.swap(changes, IDLE_SECONDS):
                    return judged
        except StoreAway:
            pass
        # A gate whose claim was not stored would deny the retry too, so it is judged afresh.
        judged, _ = await case.attempt(stored, True)
        metrics.failed("sessions")
        return judged


class Case:
    """One event, and what need not be worked out again when its state has changed."""

    def __init__(self, request: Request, event: Event, bulletins: Board) -> None:
        self.request, self.event, self.bulletins = request, event, bulletins
        caller, who = request.caller, request.caller.identity
        self.session_key = event.session and session_key(
            caller.org_id, who.person_id, who.service, event.session
        )
        self.health_key = ""
        is_mcp = event.mcp or split_mcp(event.tool, request.client.NAME)
        if is_mcp and (rule := caller.policy.active("mcp.health")):
            owner = (
                (who.person_id, who.service)
                if rule.settings["per_developer"]
                else (who.team_id, "")
            )
            self.health_key = health_key(caller.org_id, *owner)
        self.keys = list(filter(None, (self.session_key, self.health_key)))
        # Every result changes the state, so those that come together would undo each other's work.
        self.queue = self.session_key if event.name in _RESULTS else ""
        self._effects: dict[str, Effects] = {}

    def attempt(self, stored: dict[str, bytes], away: bool) -> Awaitable[tuple[Judged, Changes]]:
        if self.event.name == PRE_TOOL:
            return metered(self.request, self.judge, stored, away)
        return self.request.compute(self.judge, stored, away)

    def judge(
        self, stored: Mapping[str, bytes], away: bool, meter: Meter | None = None
    ) -> tuple[Judged, Changes]:
        request, event, now = self.request, self.event, self.request.at / 1e6
        session = unpack(Session, stored.get(self.session_key, b""))
        health = unpack(Health, stored.get(self.health_key, b""))
        workspace = event.workspace or session.workspace or event.cwd
        if not away:
            session.started = session.started or now
            if workspace != session.workspace and fit_to_keep(workspace):
                session.workspace = workspace
        client = request.client.NAME
        call = Call(
            event.tool, event.input, event.cwd, workspace, client, event.mcp, event.truncated
        )
        effects = self._effects_of(call)
        step = Step(
            *(request, event, call, effects, Verdict(effects), now),
            *(self.session_key, session, health, self.bulletins, away),
        )
        running.run(step, meter)

        verdict = step.verdict
        said = event.name == PRE_TOOL or verdict.hits or verdict.notes
        if event.failed and event.name == POST_TOOL:
            step.extra["failed"] = True
        judged = Judged(
            workspace, verdict if said else None, context=step.context, extra=step.extra
        )
        if away:
            judged.faults.append(AWAY)
        changes = {}
        for key, old in stored.items():
            if (new := pack(session if key == self.session_key else health)) != old:
                changes[key] = old, new
        return judged, changes

    def _effects_of(self, call: Call) -> Effects:
        if self.event.name not in _ABOUT_TOOLS:
            return Effects(ToolKind.OTHER, Place.of(call.cwd, call.workspace))
        if call.workspace not in self._effects:
            self._effects[call.workspace] = read_effects(call)
        return self._effects[call.workspace]
