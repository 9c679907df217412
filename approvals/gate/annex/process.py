"""An annex process. It takes one call at a time, and ends when its gate hangs up."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from typing import Any, BinaryIO

from django.conf import settings
from setproctitle import setproctitle

from approvals.clients import CLIENTS
from approvals.clients.events import PRE_TOOL
from approvals.gate.annex import messages
from approvals.gate.annex.messages import LENGTH, Concluded, Declined, Lookup, Opened, Opening
from approvals.gate.judging import Case
from approvals.gate.limits import Share, Shares
from approvals.gate.reading import foregone, read_event
from approvals.gate.recording import NAME_LENGTH, conclude
from approvals.gate.requests import Request
from approvals.gate.snapshot import Caller
from approvals.holds.demands import demands_of
from approvals.sessions.bulletins import Posted
from policies.packs import builtin_sets


class Line:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def read(self, size: int) -> bytes:
        if len(data := self._incoming.read(size)) < size:
            sys.exit()
        return data

    def receive(self) -> Any:
        return pickle.loads(self.read(*LENGTH.unpack(self.read(LENGTH.size))))

    def send(self, message: object) -> None:
        self._outgoing.write(messages.framed(message))
        self._outgoing.flush()

    def get(self, key: str, now: float) -> Posted | None:
        """One of the gate's bulletins."""
        self.send(Lookup(key, now))
        posted: Posted | None = self.receive()
        return posted


def main() -> None:
    setproctitle("hookgate annex")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C lets the gate finish its calls
    line = Line(sys.stdin.buffer, sys.stdout.buffer)
    for name, value in line.receive().items():
        setattr(settings, name, value)
    builtin_sets()
    gc.freeze()
    os.nice(5)  # where cores are short small calls go first, and yet this is not starved
    with suppress(BrokenPipeError):
        line.send("ready")
        while True:
            opening = line.receive()
            try:
                _work_on(opening, line)
            except Exception:  # the gate meets the same fault, and knows what it means for the call
                line.send(Declined())


def _work_on(opening: Opening, line: Line) -> None:
    body = line.read(opening.size)
    request = _request(opening)
    event, caller = read_event(request, body, opening.workspace), request.caller
    del body
    if foregone(request, event):
        raise Declined
    if event.name == PRE_TOOL:
        offered = caller.overrides.current_exceptions(caller.policy.settings.dry_run)
        request.exemptions = tuple(one.exemption for one in offered)

    case = Case(request, event, line)
    line.send(Opened(case.keys, case.queue))
    while attempt := line.receive():
        judged, changes = case.judge(*attempt)
        verdict = judged.verdict
        # These two need the database. Nothing has been stored yet, so the gate can start afresh.
        if verdict and (verdict.exempted or demands_of(verdict, request.client.ENFORCES_ASK)):
            raise Declined
        entry, answer = conclude(request, event, judged)
        client, name = request.client.NAME, event.name[:NAME_LENGTH]
        line.send(Concluded(changes, entry, client, name, answer, verdict.hits if verdict else []))


def _request(opening: Opening) -> Request:
    org, who = opening.org, opening.identity
    team, policy = org.policy.teams[who.team_id].slug, org.policy.policy_for(who.team_id)
    return Request(
        CLIENTS[opening.client],
        Caller(org.id, org.slug, team, who, policy, org.overrides, org, ""),
        Share(Shares(), org.id),
        opening.host,
        size=opening.size,
        id=opening.id,
        at=opening.at,
        started=opening.started,
    )
