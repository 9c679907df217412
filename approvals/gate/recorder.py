"""Writes the record, and only then gives the answer. Whatever fails, the agent gets an answer."""

import logging

from approvals.clients import sender
from approvals.clients.events import Answer, Event
from approvals.decision import faults, parsing
from approvals.decision.inputs import Hook
from approvals.decision.messages import plain_denial
from approvals.decision.outcome import Decision, verdict_of, write_up
from approvals.decision.record import Ruling
from approvals.gate.http.asgi import Response
from approvals.gate.http.bodies import start_of
from approvals.gate.http.refusals import Refusal, withholding
from approvals.gate.limits.rates import RateLimit
from approvals.gate.metrics import counters
from approvals.gate.request import Request
from audit.ingest.entries import Entry
from audit.ingest.journal import Journal
from audit.ingest.refusals import RefusalCounter
from policies.engine.verdicts import Hit, Outcome

log = logging.getLogger(__name__)
#: A full disk fails every call, and a line for each would fill the log's disk too.
_logged = RateLimit(1)


class Recorder:
    def __init__(self, journal: Journal, refused: RefusalCounter) -> None:
        self.journal, self._refused = journal, refused
        # A flood is worth a record, but not one for each of its calls.
        self._floods = RateLimit(1)

    def respond(self, request: Request, hook: Hook, decision: Decision) -> Response:
        for error in decision.errors:
            counters.failed("other")
            log.error("A hook failed: %s", error)
        try:
            return self._recorded(request, hook, decision)
        except Exception as error:
            log_fault(error)
            return self._respond_after_error(request, hook, decision, error)

    def refuse(self, request: Request, refusal: Refusal) -> Response:
        """Turn a known caller's request away, and record that."""
        start = start_of(request.body)
        response, fields = (
            refusal.response(request.client, start, request.caller),
            parsing.peek(start),
        )
        event = Event("Refused", session=parsing.session_in(fields))
        hook = Hook(event, sender(request.client, fields), request.id, request.host)
        try:
            denial = Hit(refusal.rule, Outcome.DENY, refusal.reason)
            masking = withholding(request.caller, hook.client, fields)
            ruling = Ruling(verdict=verdict_of(denial), masking=masking)
            record = write_up(request.caller, hook, ruling, request.at).record
            record.summary = refusal.reason
            record.answer = "deny" if response.status == 200 else f"HTTP {response.status}"
            response.headers += self._append(request, record)
        except Exception as error:
            log_fault(error)
        return response

    def refuse_flood(self, request: Request, refusal: Refusal) -> Response:
        if self._floods.allows(request.caller.identity.token_id):
            return self.refuse(request, refusal)
        self._refused.count(refusal.rule, request.caller.org_id)
        return refusal.response(request.client, start_of(request.body), request.caller)

    def _recorded(self, request: Request, hook: Hook, decision: Decision) -> Response:
        reply = hook.client.write(hook.event.answered_as or hook.event.name, decision.answer)
        headers = self._append(request, decision.record)
        counters.decided(decision.record, decision.was_held)
        return Response(200, reply, headers)

    def _append(self, request: Request, record: Entry) -> tuple[tuple[bytes, bytes], ...]:
        """Gives the header that names the record."""
        record.duration_us = int(request.elapsed * 1e6)
        self.journal.append(record)
        return ((b"hookgate-decision", str(request.id).encode()),)

    def _respond_after_error(
        self, request: Request, hook: Hook, failed: Decision, error: Exception
    ) -> Response:
        binding = failed.verdict.binding if failed.verdict else None
        stopped = binding and failed.answer.outcome.stops
        ruling = Ruling(verdict=verdict_of(binding) if binding and stopped else verdict_of())
        ruling.masking = failed.masking
        decision = faults.without_text(request.caller, hook, request.at, ruling, error)
        try:
            return self._recorded(request, hook, decision)
        except Exception:
            why, stops = decision.wording.why, decision.answer.outcome.stops
            answer = plain_denial(why["rule"], why["reason"]) if stops else Answer()
            answer = failed.answer if failed.masking else answer
            name = hook.event.answered_as or hook.event.name
            return Response(200, hook.client.write(name, answer))


def log_fault(error: Exception) -> None:
    if isinstance(error, OSError):  # the journal is the only file that a call touches
        counters.failed("journal")
        if _logged.allows(error.errno):
            log.error("Calls are answered without a record, as the journal failed: %s", error)
    else:
        counters.failed("other")
        log.error("A hook failed: %s", faults.describe_error(error))
