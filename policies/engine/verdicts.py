"""What the engine answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from policies.engine.effects import ActionEffect, Effects


class Outcome(StrEnum):
    """What a rule can say of a call, from the strictest down."""

    DENY = "deny"
    REVIEW = "review"
    ASK = "ask"
    WARN = "warn"
    ALLOW = "allow"
    PASS = "pass"

    @property
    def rank(self) -> int:
        """Lower is stricter."""
        return _RANKS[self]

    @property
    def stops(self) -> bool:
        return _RANKS[self] <= _RANKS[Outcome.ASK]


_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}


@dataclass(frozen=True, slots=True)
class Hit:
    """A rule that matched."""

    rule: str
    outcome: Outcome
    reason: str
    #: The command, path or host that it matched.
    matched: str = ""
    instead: str = ""
    #: The policy set that holds the rule, as `name@version`, or `builtin`.
    source: str = "builtin"
    #: False in a dry run.
    enforced: bool = True
    locked: bool = False
    #: For a `review`: who may approve, how many must, and whether the caller counts.
    approvers: tuple[str, ...] = ()
    approvals: int = 1
    self_approval: bool = False
    #: After how many minutes an unanswered request escalates, and who may then approve too.
    escalate_after: int = 0
    escalate_to: tuple[str, ...] = ()


class NoteKind(Enum):
    #: An `unless`, a condition or an exception let the call go, or the like.
    REMARK = auto()
    #: The rule needs the session's state, which was not there.
    STEPPED_ASIDE = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Note:
    """Why a rule that could have applied gave no hit: an `unless`, a condition, an error."""

    rule: str
    text: str
    kind: NoteKind = NoteKind.REMARK

    @classmethod
    def stepped_aside(cls, rule: str) -> "Note":
        text = "Stepped aside: the session's state is not available."
        return cls(rule, text, NoteKind.STEPPED_ASIDE)


@dataclass(frozen=True, slots=True)
class Mark:
    """What a rule that matched gives the session, if the call is let through."""

    name: str
    rule: str
    #: False in a dry run.
    enforced: bool
    #: Where the first command that it matched is among the call's, or else past them all.
    place: int

    def __str__(self) -> str:
        return f"`{self.name}`" + ("" if self.enforced else " in dry run")

    @property
    def note(self) -> Note:
        return Note(self.rule, f"Marks the session {self} if the call runs.")


@dataclass(slots=True)
class Verdict:
    effects: Effects
    hits: list[Hit] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    #: The ids of the exemptions without which some rule would have given a hit.
    exempted: list[str] = field(default_factory=list)
    #: The work ran out before every rule was tried. One of the hits denies the call for that.
    cut_off: bool = False
    #: The call as actions on targets, without what everyday programs do on the developer's machine.
    actions: Sequence[ActionEffect] = ()
    #: The programs and MCP tools in the call that nobody has listed.
    unlisted: Sequence[str] = ()
    marks: list[Mark] = field(default_factory=list)
    #: A locked or tightened fallback rule gave way to a hit, and may match once that is excused.
    gave_way: bool = False

    @property
    def binding(self) -> Hit | None:
        """The hit that the agent is answered with."""
        return _strictest([hit for hit in self.hits if hit.enforced]) if self.hits else None

    @property
    def lead(self) -> Hit | None:
        """The hit that the record leads with: what stopped the call, else what would have."""
        if not self.hits:
            return None
        binding = self.binding
        return binding if binding and binding.outcome.stops else _strictest(self.hits)

    @property
    def outcome(self) -> Outcome:
        """What the rules say, enforced or not."""
        lead = self.lead
        return lead.outcome if lead else Outcome.PASS


def _strictest(hits: list[Hit]) -> Hit | None:
    return min(hits, key=lambda hit: (hit.outcome.rank, not hit.enforced), default=None)
