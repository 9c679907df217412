"""Writes the record and then gives the answer. Whatever fails here, the agent gets an answer."""

from dataclasses import replace

from approvals.clients import CLIENTS
from approvals.clients.events import Answer, Event
from approvals.gate import bodies, metrics
from approvals.gate.annex.messages import Concluded
from approvals.gate.asgi import Response
from approvals.gate.faults import log_fault, note_fault, verdict_of
from approvals.gate.judging import Judged
from approvals.gate.recording import conclude
from approvals.gate.refusals import Refusal, denial
from approvals.gate.requests import Request
from audit.entries import Entry
from audit.journal import Journal
from policies.engine.verdicts import Hit, Outcome


def respond(journal: Journal, request: Request, event: Event, judged: Judged) -> Response:
    try:
        return _concluded(journal, request, event, judged)
    except Exception as error:
        return _despite(error, journal, request, event, judged)


def pass_on(journal: Journal, request: Request, done: Concluded) -> Response:
    """The same for a call that an annex has worked on."""
    request.client = CLIENTS[done.client]
    try:
        return _recorded(journal, request, done.event, done.entry, done.answer)
    except Exception as error:
        event, judged = Event(done.event, tool="unknown", input={}), Judged("")
        judged.verdict = verdict_of(*done.hits)
        return _despite(error, journal, request, event, judged)


def _despite(
    error: Exception, journal: Journal, request: Request, event: Event, judged: Judged
) -> Response:
    note_fault(request, event, judged, error)
    # The agent's text may be the cause, so the decision is tried once more without any.
    binding = judged.verdict.binding if judged.verdict else None
    judged.verdict = verdict_of(replace(binding, matched="")) if binding else None
    judged.workspace = request.host = ""
    try:
        return _concluded(journal, request, Event(event.name, tool="unknown", input={}), judged)
    except Exception:
        stopped = binding and binding.outcome.stops and not judged.approved
        answer = denial(binding.rule, binding.reason) if binding and stopped else Answer()
        return Response(200, request.client.write(event.name, answer))


def refuse(journal: Journal, request: Request, refusal: Refusal, body: bytes) -> Response:
    """Turn a known caller's request away, and record that."""
    response = refusal.response(request.client, body)
    event = Event("Refused", session=bodies.session_in(body))
    verdict = verdict_of(Hit(refusal.rule, Outcome.DENY, refusal.reason))
    try:
        entry, _ = conclude(request, event, Judged("", verdict))
        entry.summary = refusal.reason
        entry.answer = "deny" if response.status == 200 else f"HTTP {response.status}"
        journal.append(entry)
    except Exception as error:
        log_fault(error)
    else:
        response.headers += _decision_header(request)
    return response


def _concluded(journal: Journal, request: Request, event: Event, judged: Judged) -> Response:
    entry, answer = conclude(request, event, judged)
    return _recorded(journal, request, event.name, entry, answer, "approval" in judged.extra)


def _recorded(
    journal: Journal, request: Request, event: str, entry: Entry, answer: Answer, held: bool = False
) -> Response:
    reply = request.client.write(event, answer)
    journal.append(entry)
    metrics.decided(entry, held)
    return Response(200, reply, _decision_header(request))


def _decision_header(request: Request) -> tuple[tuple[bytes, bytes], ...]:
    return ((b"hookgate-decision", str(request.id).encode()),)
