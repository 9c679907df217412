"""One event, with all that a check may read and change."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from approvals.clients.events import PRE_TOOL, Event
from approvals.gate.requests import Request
from approvals.sessions.bulletins import Board
from approvals.sessions.state import Health, Session, digest
from policies.analysis import signs
from policies.engine.calls import Call
from policies.engine.effects import Effects, PathEffect
from policies.engine.rules import ActiveRule
from policies.engine.rules.tracing import shorten
from policies.engine.verdicts import Hit, Note, Outcome, Verdict

_FILES_NAMED = 20


@dataclass(slots=True)
class Step:
    request: Request
    event: Event
    call: Call
    effects: Effects
    verdict: Verdict
    #: Seconds since 1970.
    now: float
    #: Empty without a session id.
    key: str
    session: Session
    #: Only for an MCP call.
    health: Health
    bulletins: Board
    #: Changes to the state will not last, because the store is away.
    away: bool
    context: str = ""
    extra: dict[str, Any] = field(default_factory=dict)
    #: Notes wait until it is known that the call runs: a denial would hide them.
    notes: list[tuple[str, Hit]] = field(default_factory=list)
    _edits: list[PathEffect] | None = None
    _digest: int | None = None

    def rule(self, rule_id: str) -> ActiveRule | None:
        return self.request.caller.policy.active(rule_id, self.call.workspace)

    def remembers(self, rule: ActiveRule) -> bool:
        """For a rule that would misfire without state, once it has found that it applies."""
        if self.away:
            text = "Stepped aside: the session's state is not available."
            self.verdict.notes.append(Note(rule.id, text))
        return bool(self.key) and not self.away

    def stopped(self, rule: ActiveRule | None = None) -> bool:
        """Whether the call is stopped already. To a rule in dry run, whether it would be."""
        if not self.verdict.hits:
            return False
        pretend = rule is not None and not rule.enforced
        return any(hit.outcome.stops and (hit.enforced or pretend) for hit in self.verdict.hits)

    def add(self, rule: ActiveRule, hit: Hit, once: str = "") -> None:
        """With `once`, a note is given only the first time for that condition."""
        if self.event.name != PRE_TOOL and hit.outcome.stops:
            hit = replace(hit, outcome=Outcome.WARN)  # a team tuned it, but the tool has run
        if once and hit.outcome is Outcome.WARN:
            self.notes.append((once, hit))
        else:
            self.verdict.hits.append(hit)
        if rule.trial_effect and self.event.name == PRE_TOOL:
            self.verdict.hits.append(replace(hit, outcome=rule.trial_effect, enforced=False))

    @property
    def carries_context(self) -> bool:
        return self.event.name in self.request.client.CONTEXT_EVENTS

    @property
    def edits(self) -> list[PathEffect]:
        if self._edits is None:
            self._edits = signs.edits(self.effects) if self.effects.paths else []
        return self._edits

    @property
    def digest(self) -> int:
        """Of the whole call."""
        if self._digest is None:
            whole = [self.event.subagent, self.event.tool, self.event.input]
            self._digest = digest(msgspec.json.encode(whole, order="sorted"))
        return self._digest

    def named(self, paths: list[str]) -> str:
        """Files, as the agent would write them."""
        shown = [shorten(signs.shown_path(p, self.effects.place)) for p in paths[:_FILES_NAMED]]
        shown = [path for path in shown if path[0] != "#"]
        more = len(paths) - len(shown)
        return ", ".join(shown) + (f" and {more} more" if more else "")
