"""A recorded call as a scenario, with the earlier steps and the context of its session."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any

import msgspec

from audit.models import Record
from policies.engine.calls import TOKEN_TOTALS, Asker, Call, Step
from policies.engine.history import CONTEXT_KEYS, Context, History
from policies.engine.learning import take_context
from policies.engine.learning.lesson import printed
from policies.engine.rules import Policy, effects_under, remember
from policies.engine.rules.dependencies import SECRET_READ
from policies.engine.rules.examples import MAX_STEPS
from policies.engine.rules.metering import OutOfWork
from policies.engine.tools import split_mcp
from policies.scenarios import trail
from policies.scenarios.scenario import STEPS_LIMIT, Scenario, said_in

#: How many of the session's events are looked at, and how much of their text.
LOOK_BACK, TEXT_LIMIT = 1000, 4 * 2**20
_RESULTS = ("PostToolUse", "PostToolUseFailure")
#: What a later context replaces.
_REPORTED = {"checkouts", "selections"}
_CHUNK = 100


@dataclass
class Recalled:
    scenario: Scenario
    #: How many calls were found to have run before it. The scenario may hold fewer.
    ran: int = 0
    #: Each of the session's earlier events was looked at, and was kept whole.
    whole: bool = True


@dataclass
class _Ran:
    step: Step
    #: The tables of the history that it changed.
    taught: set[str]


def recall(record: Record, policy: Policy) -> Recalled | None:
    """None unless the whole of its call was kept. Who may read it may read its session too."""
    content = record.content
    if "input" not in content or "input" in content.get("clipped", {}):
        return None
    call = trail.call_of(record.tool, record.client, record.workspace, content)
    if call.mcp and not split_mcp(call.tool, call.client):
        call = replace(call, tool="mcp__{}__{}".format(*call.mcp), mcp=None)
    earlier, whole = _earlier(record)
    session = _Session(policy, call)
    for one in (*earlier, record):
        session.take(one, ran=one is not record)
    asker = Asker(record.person, (), record.team, now=record.at.timestamp(), **session.said)
    marks = [SECRET_READ] * any(map(trail.showed_a_secret, earlier))
    marks += trail.Findings([record]).before(record)
    context = session.history.context
    scenario = Scenario(
        replace(call, asker=asker),
        _chosen(session.ran),
        context if context.as_sent() else None,
        marks=marks,
        usage=session.usage,
    )
    kept = all(trail.has_text(one) and "clipped" not in one.content for one in earlier)
    return Recalled(scenario, len(session.ran), whole and kept)


def _earlier(record: Record) -> tuple[list[Record], bool]:
    if not record.session:
        return [], True
    events = trail.session_of(trail.events_in(Record.objects.all()), record)
    # A request says nothing that its result does not.
    events = events.exclude(event="PreToolUse")
    ids, whole = trail.ids_before(events, record, LOOK_BACK)
    found, size = list[Record](), 0
    while ids and size < TEXT_LIMIT:
        ids, newest = ids[:-_CHUNK], ids[-_CHUNK:]
        some = list(events.filter(id__in=newest).order_by("id").prefetch_related("payload"))
        size += sum(len(one.payload.body) for one in some if hasattr(one, "payload"))
        found[:0] = some
    return found, whole and not ids


class _Session:
    def __init__(self, policy: Policy, call: Call) -> None:
        self._policy, self._call = policy, call
        self.history, self.ran = History(), list[_Ran]()
        self.said: dict[str, Any] = {}
        self.usage: dict[str, int] = {}

    def take(self, record: Record, ran: bool) -> None:
        content = record.content
        if isinstance(details := content.get("details"), dict) and not (ran and record.subagent):
            self._take_details(details)
        if isinstance(sent := content.get("context"), dict):
            known = {key: sent[key] for key in CONTEXT_KEYS if key in sent}
            cleared = tuple(key for key, value in known.items() if not value)
            take_context(self.history, Context(**known, cleared=cleared), record.workspace)
            # A scenario's context comes before its steps, which must then not undo it.
            self.ran = [one for one in self.ran if not (one.taught and one.taught <= _REPORTED)]
        if ran and record.event in _RESULTS and record.tool and "input" in content:
            self._take_result(record)

    def _take_details(self, details: dict[str, Any]) -> None:
        self.said |= said_in(details)
        if isinstance(usage := details.get("usage"), dict):
            self.usage |= {key: usage[key] for key in TOKEN_TOTALS if type(usage.get(key)) is int}

    def _take_result(self, record: Record) -> None:
        content = record.content
        call = trail.call_of(record.tool, record.client, record.workspace, content)
        call.history, before = self.history, _tables(self.history)
        output = content.get("output")
        failed = record.event != "PostToolUse" or bool(content.get("failed"))
        with suppress(OutOfWork):  # as at the gate, which then keeps what it had
            remember(self._policy, call, effects_under(self._policy, call), output, failed)
        taught = {name for name, table in _tables(self.history).items() if table != before[name]}
        step = Step(call.tool, call.input, printed(output) if taught else "", call.cwd, failed)
        self.ran.append(_Ran(step, taught))


def _tables(history: History) -> dict[str, bytes]:
    return {one.name: msgspec.msgpack.encode(getattr(history, one.name)) for one in fields(history)}


def _chosen(ran: Sequence[_Ran]) -> list[Step]:
    """As many as a scenario takes: first those that changed the history, and the newest first."""

    def newest(taught: bool) -> Iterator[int]:
        return (at for at in reversed(range(len(ran))) if bool(ran[at].taught) is taught)

    kept, room = list[int](), STEPS_LIMIT // 2  # written out, they are indented
    for at in chain(newest(True), newest(False)):
        step = ran[at].step
        size = len(json.dumps([step.input, step.output, step.cwd]))
        if len(kept) < MAX_STEPS and size <= room:
            kept.append(at)
            room -= size
    return [ran[at].step for at in sorted(kept)]
