"""The way of one call from a known caller: read, judge, hold, record, answer."""

import asyncio
import logging
import traceback

from approvals.clients import claude, grok
from approvals.clients.events import PRE_TOOL, Answer, Event, Malformed
from approvals.gate import bodies
from approvals.gate.answering import answer_for
from approvals.gate.asgi import Receive, Response
from approvals.gate.holding import Holder
from approvals.gate.judging import Judge, Judged
from approvals.gate.recording import NAME_LENGTH, conclude
from approvals.gate.refusals import FAULT, TOO_SLOW, Refusal, malformed
from approvals.gate.requests import INLINE_BYTES, Request
from approvals.holds.exceptions import spend
from approvals.holds.overrides import Excused
from approvals.holds.steps import Person
from audit.entries import column_text
from audit.journal import Journal
from audit.redaction import Redactor
from audit.secrets import mask_secrets
from policies.engine.effects import Effects, ToolKind
from policies.engine.paths import Place
from policies.engine.tools import kind_of
from policies.engine.verdicts import Hit, Outcome, Verdict

log = logging.getLogger(__name__)


class Decider:
    def __init__(self, judge: Judge, holder: Holder, journal: Journal) -> None:
        self.judge = judge
        self.holder = holder
        self.journal = journal

    async def decide(
        self, request: Request, body: bytes, workspace: str, receive: Receive
    ) -> Response:
        request.size = len(body)
        try:
            event = await request.compute(_read, request, body)
        except Malformed as error:
            return self.refuse(request, malformed(str(error)), body)
        event.workspace = event.workspace or workspace
        judged = Judged(event.workspace or event.cwd)
        try:
            if event.name != PRE_TOOL:
                judged = await self.judge.judge(request, event)
            elif frozen := request.caller.overrides.freeze_on(event.session):
                judged.verdict = _verdict_of(frozen)
            else:
                judged = await self._judge_in_time(request, event)
                await self.holder.hold(request, event, judged, receive)
        except Exception as error:
            judged = _after_fault(request, event, judged, error)
        return await request.compute(self._record, request, event, judged)

    async def _judge_in_time(self, request: Request, event: Event) -> Judged:
        """Padding a command until the agent's hook times out must not get it run."""
        if request.size <= INLINE_BYTES or kind_of(event.tool) != ToolKind.SHELL:
            return await self._judge_call(request, event)
        try:
            return await asyncio.wait_for(self._judge_call(request, event), request.time_left)
        except TimeoutError:
            enforced = not request.caller.policy.settings.dry_run
            hit = Hit(TOO_SLOW.rule, Outcome.DENY, TOO_SLOW.reason, enforced=enforced)
            return Judged(event.workspace or event.cwd, _verdict_of(hit))

    async def _judge_call(self, request: Request, event: Event) -> Judged:
        """Judge with the caller's exceptions, and again without any that cannot be used."""
        caller = request.caller
        offered = caller.overrides.current_exceptions(caller.policy.settings.dry_run)
        while True:
            request.exemptions = tuple(one.exemption for one in offered)
            judged = await self.judge.judge(request, event)
            verdict = judged.verdict
            if not (verdict and verdict.exempted):
                return judged
            if verdict.binding and verdict.binding.outcome == Outcome.DENY:
                return judged
            used = [one for one in offered if one.exemption.id in verdict.exempted]
            if await self._spend(request, event, used):
                judged.extra["exceptions"] = verdict.exempted
                return judged
            offered = [one for one in offered if one not in used]

    async def _spend(self, request: Request, event: Event, used: list[Excused]) -> bool:
        caller, who = request.caller, request.caller.identity
        ids, person = [one.exemption.id for one in used], Person(who.person_id, who.person)
        session = column_text(mask_secrets(event.session), NAME_LENGTH)
        try:
            seconds = min(1.5, request.time_left / 2)
            return await self.holder.database.run(
                seconds, spend, caller.org_id, ids, person, session
            )
        except Exception:  # whatever it was, a limit that cannot be kept is not waived
            return not any(one.limited for one in used)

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
            if binding and binding.outcome.stops and not judged.approved:
                answer = answer_for(request, judged, Redactor(str(request.caller.org_id)))
        return Response(200, request.client.write(event.name, answer), headers)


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
        judged.approved = False
    return judged


def _log_fault(error: Exception) -> None:
    # An exception's message can quote the agent's text, so only an OSError's is logged.
    what = str(error) if isinstance(error, OSError) else type(error).__name__
    log.error("A hook failed: %s\n%s", what, "".join(traceback.format_tb(error.__traceback__)))


def _verdict_of(*hits: Hit) -> Verdict:
    return Verdict(Effects(ToolKind.OTHER, Place.of("")), list(hits))


def _decision_header(request: Request) -> tuple[tuple[bytes, bytes], ...]:
    return ((b"hookgate-decision", str(request.id).encode()),)
