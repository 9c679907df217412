"""One event's run through the checks, with all that they may read and change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from approvals.clients import Client
from approvals.clients.events import PRE_TOOL, Event
from approvals.decision import signs
from approvals.decision.inputs import Caller, WorkerResult
from approvals.decision.masking import Masking
from approvals.sessions.state import Health, Session, digest
from audit.redaction.redactor import Redactor
from policies.engine.calls import Call
from policies.engine.effects import Effects, PathEffect
from policies.engine.rules import ActiveRule, Meter
from policies.engine.rules.tracing import shorten
from policies.engine.verdicts import Hit, Note, Outcome, Verdict

_FILES_NAMED = 20


class CheckRun(msgspec.Struct):
    """`session` and `health` are this run's own copies, which the checks change in place."""

    caller: Caller
    client: Client
    event: Event
    call: Call
    effects: Effects
    verdict: Verdict
    #: When the event arrived, in seconds since 1970.
    now: float
    #: The key of the session's state. It is empty if the event names no session.
    key: str
    session: Session
    #: The state of failing MCP servers. It is fetched only for an MCP call.
    health: Health
    results: Mapping[str, WorkerResult]
    #: Changes to the state will not last, because the store is away.
    away: bool
    #: Redacted text for the model that no hit carries.
    context: str = ""
    #: More fields for the record's payload. They must hold none of the agent's text.
    extra: dict[str, Any] = {}
    #: The names of the event's details that must stay out of the record.
    withheld: tuple[str, ...] = ()
    #: Notes wait here until it is known that the call runs, since a denial would hide them.
    notes: list[tuple[str, Hit]] = []
    errors: list[Exception] = []
    #: For a call that a rule stops: its key, and then any that it may have had when first sent.
    call_keys: Sequence[str] = ()
    meter: Meter | None = None
    masking: Masking | None = None
    #: One that has searched the event's text already, which the record then need not do again.
    redactor: Redactor | None = None
    _edits: list[PathEffect] | None = None
    _digest: int | None = None

    def result(self, key: str) -> WorkerResult | None:
        """The unexpired worker result. Add any new kind of key to `approvals.decision.lookups`."""
        found = self.results.get(key)
        return found if found and found.expires_at > self.now else None

    def rule(self, rule_id: str) -> ActiveRule | None:
        return self.caller.policy.scope(self.call.workspace, self.call.history.repos).active[
            rule_id
        ]

    def remembers(self, rule: ActiveRule) -> bool:
        """Whether session state is available. Ask only if the rule applies: an outage is noted."""
        if self.away:
            self.verdict.notes.append(Note.stepped_aside(rule.id))
        return bool(self.key) and not self.away

    def stopped(self, rule: ActiveRule | None = None) -> bool:
        """Whether the call is already stopped. For a rule in dry run, dry-run hits count too."""
        if not self.verdict.hits:
            return False
        pretend = rule is not None and not rule.enforced
        return any(hit.outcome.stops and (hit.enforced or pretend) for hit in self.verdict.hits)

    def add(self, rule: ActiveRule, hit: Hit, once: str = "") -> None:
        """Record a hit. With `once`, a note is given only the first time for that condition."""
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
        return self.event.name in self.client.context_events

    @property
    def edits(self) -> list[PathEffect]:
        if self._edits is None:
            self._edits = signs.edits(self.effects) if self.effects.paths else []
        return self._edits

    @property
    def digest(self) -> int:
        """A keyed hash of the whole call."""
        if self._digest is None:
            whole = [self.event.subagent, self.event.tool, self.event.input]
            self._digest = digest(msgspec.json.encode(whole, order="sorted"))
        return self._digest

    def named(self, paths: list[str]) -> str:
        """The files' names, as the agent would write them."""
        shown = [shorten(signs.shown_path(p, self.effects.place)) for p in paths[:_FILES_NAMED]]
        shown = [path for path in shown if path[0] != "#"]
        more = len(paths) - len(shown)
        return ", ".join(shown) + (f" and {more} more" if more else "")
