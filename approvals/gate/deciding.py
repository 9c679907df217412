"""The way of one call from a known caller: read, judge, record, answer."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from approvals.clients import claude, grok
from approvals.clients.events import PRE_TOOL, Answer, Event, Malformed
from approvals.gate import bodies
from approvals.gate.asgi import Response
from approvals.gate.judging import Judged, judge_event
from approvals.gate.recording import Request, answer_for, conclude
from approvals.gate.refusals import FAULT, Refusal, malformed
from approvals.sessions.state import IDLE_SECONDS, Session, session_key
from approvals.sessions.stores import Store, StoreAway
from audit.journal import Journal
from audit.redaction import Redactor
from policies.engine.effects import Effects, ToolKind
from policies.engine.paths import Place
from policies.engine.verdicts import Hit, Outcome, Verdict

log = logging.getLogger(__name__)
T = TypeVar("T")

#: Work on a larger body leaves the event loop, so that small calls do not queue behind it.
INLINE_BYTES = 32 * 1024
SWAP_TRIES = 50


class Decider:
    def __init__(self, store: Store, journal: Journal) -> None:
        self.store = store
        self.journal = journal

    async def decide(self, request: Request, body: bytes, workspace: str) -> Response:
        heavy = len(body) > INLINE_BYTES
        try:
            event = await _run(heavy, _read, request, body)
        except Malformed as error:
            return self.refuse(request, malformed(str(error)), body)
        event.workspace = event.workspace or workspace
        try:
            judged = await self._judge(request, event, heavy)
        except Exception as error:
            judged = _after_fault(request, event, Judged(event.workspace or event.cwd), error)
        return await _run(heavy, self._record, request, event, judged)

    def refuse(self, request: Request, refusal: Refusal, body: bytes) -> Response:
        """Turn a known caller's request away, and record that."""
        response = refusal.response(request.client, body)
        denied = response.status == 200
        event = Event("Refused", session=bodies.session_in(body))
        verdict = _verdict_of(Hit(refusal.rule, Outcome.DENY, refusal.reason))
        entry, _ = conclude(request, event, Judged("", verdict))
        entry.summary = refusal.reason
        entry.answer = "deny" if denied else f"HTTP {response.status}"
        try:
            self.journal.append(entry)
        except OSError as error:
            _log_fault(error)
        else:
            response.headers += _decision_header(request)
        return response

    async def _judge(self, request: Request, event: Event, heavy: bool) -> Judged:
        """Judge against the session's state, and again if another call changed it meanwhile."""
        caller, client = request.caller, request.client.NAME
        if not event.session:
            return await _run(heavy, judge_event, client, event, caller.policy, Session())
        key = session_key(caller.org_id, caller.identity.person_id, event.session)
        judged = None
        try:
            for _ in range(SWAP_TRIES):
                old = await self.store.read(key, IDLE_SECONDS)
                session = Session.unpack(old)
                judged = await _run(heavy, judge_event, client, event, caller.policy, session)
                new = session.pack()
                if new == old or await self.store.swap(key, old, new, IDLE_SECONDS):
                    return judged
        except StoreAway:
            pass
        judged = judged or await _run(heavy, judge_event, client, event, caller.policy, None)
        judged.faults.append("Session state could not be reached; rules that need it stood aside.")
        return judged

    def _record(self, request: Request, event: Event, judged: Judged) -> Response:
        try:
            entry, answer = conclude(request, event, judged)
            self.journal.append(entry)
        except Exception as error:
            judged = _after_fault(request, event, judged, error)
            return self._record_bare(request, event, judged)
        return Response(200, request.client.write(event.name, answer), _decision_header(request))

    def _record_bare(self, request: Request, event: Event, judged: Judged) -> Response:
        """After a fault: keep the decision without the agent's text if we can, and answer."""
        bare = Event(event.name, event.session, tool=event.tool, input={})
        binding = judged.verdict.binding if judged.verdict else None
        if binding:
            binding = Hit(binding.rule, binding.outcome, binding.reason, instead=binding.instead)
            judged.verdict = _verdict_of(binding)
        headers = _decision_header(request)
        try:
            entry, answer = conclude(request, bare, judged)
            self.journal.append(entry)
        except OSError:
            headers, answer = (), Answer()
            if binding and binding.outcome.stops:
                answer = answer_for(request, binding, [], Redactor(str(request.caller.org_id)))
        return Response(200, request.client.write(event.name, answer), headers)


async def _run(heavy: bool, work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.to_thread(work, *arguments) if heavy else work(*arguments)


def _read(request: Request, body: bytes) -> Event:
    try:
        data = bodies.decode(body)
        # Grok also runs the hooks in Claude Code's settings, and needs its own kind of answer.
        if request.client is claude and grok.MARKER in data:
            request.client = grok
        return request.client.read(data)
    except RecursionError as error:
        raise Malformed("it is nested too deeply") from error


def _after_fault(request: Request, event: Event, judged: Judged, error: Exception) -> Judged:
    """Follow the team's `on_error`. A fault never cancels a rule's denial."""
    _log_fault(error)
    judged.faults.append(f"Hookgate failed with {type(error).__name__}.")
    settings = request.caller.policy.settings
    if event.name == PRE_TOOL and settings.on_error == "deny":
        judged.verdict = judged.verdict or _verdict_of()
        hit = Hit(FAULT.rule, Outcome.DENY, FAULT.reason, enforced=not settings.dry_run)
        judged.verdict.hits.append(hit)
    return judged


def _log_fault(error: Exception) -> None:
    # An exception's message can quote the agent's text, so only an OSError's is logged.
    what = str(error) if isinstance(error, OSError) else type(error).__name__
    log.error("A hook failed: %s\n%s", what, "".join(traceback.format_tb(error.__traceback__)))


def _verdict_of(*hits: Hit) -> Verdict:
    return Verdict(Effects(ToolKind.OTHER, Place.of("")), list(hits))


def _decision_header(request: Request) -> tuple[tuple[bytes, bytes], ...]:
    return ((b"hookgate-decision", str(request.id).encode()),)
