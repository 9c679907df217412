"""A policy set once it is loaded. Everything here is shared between teams, and never changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from policies.engine.calls import Call, Step
from policies.engine.effects import Target
from policies.engine.history import Context
from policies.engine.outbound import Detector
from policies.engine.rules.catalogue import Tool
from policies.engine.rules.conditions import Condition
from policies.engine.rules.matching import Clause
from policies.engine.rules.patterns import Words
from policies.engine.verdicts import Outcome

#: The latest `since` that a built-in rule has.
RULES_VERSION = 2


class Profile(StrEnum):
    MINIMAL = "minimal"
    STANDARD = "standard"
    STRICT = "strict"


#: Each setting's value in each profile that gives it one.
Settings = Mapping[str, Mapping[Profile, Any]]


@dataclass(frozen=True, slots=True)
class Example:
    """A test that is attached to a rule or a set."""

    line: int
    call: Call
    #: An outcome, `stop` for any that stops the call, or `mark` for a mark being set.
    expect: str
    profile: Profile | None = None
    seen: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    recent: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    before: tuple[Step, ...] = ()
    context: Context | None = None
    usage: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    id: str
    line: int
    effect: Outcome
    reason: str
    instead: str
    profiles: frozenset[Profile]
    aliases: tuple[str, ...]
    locked: bool
    #: The service's own code decides when it applies.
    check: bool
    settings: Settings
    match: tuple[Clause, ...]
    unless: tuple[Clause, ...]
    when: Condition | None
    tests: tuple[Example, ...]
    #: Email addresses, `role:` and `group:` names, in lower case. Empty means any reviewer.
    approvers: tuple[str, ...] = ()
    approvals: int = 1
    self_approval: bool = False
    #: The version of the built-in rules that brought it.
    since: int = 1
    #: It leaves a command to any other built-in rule that covers it, even one that is off.
    fallback: bool = False
    #: What it marks the session with. A rule whose effect is `pass` does nothing else.
    mark: str = ""
    when_line: int = 0
    #: Minutes, or 0 for the service's default. `escalate_to` is written like `approvers`.
    escalate_after: int = 0
    escalate_to: tuple[str, ...] = ()

    def is_named_by(self, pattern: str) -> bool:
        """Whether the pattern is the rule's id, one of its aliases, or a glob for its id."""
        pattern = pattern.strip().lower()
        if "*" in pattern or "?" in pattern:
            return fnmatchcase(self.id, pattern)
        return pattern == self.id or pattern in self.aliases


@dataclass(frozen=True, slots=True)
class Reference:
    """An id, alias or glob, and where it was written."""

    pattern: str
    line: int


@dataclass(frozen=True, slots=True, eq=False)
class Tuning:
    target: Reference
    effect: Outcome | None
    settings: Settings
    unless: tuple[Clause, ...]


@dataclass(frozen=True, eq=False)
class PolicySet:
    name: str
    description: str
    rules: tuple[Rule, ...]
    locks: tuple[Reference, ...]
    tunings: tuple[Tuning, ...]
    tests: tuple[Example, ...]
    builtin: bool
    tools: tuple[Tool, ...] = ()
    #: Globs for the names of hosts, contexts, profiles and the like.
    environments: Mapping[Target, Words] = field(default_factory=dict)
    #: Programs that start the command that follows them.
    wrappers: tuple[str, ...] = ()
    #: What finds secrets and personal data for `contains`. One built-in set carries it.
    detector: Detector | None = None

    @cached_property
    def marks(self) -> frozenset[str]:
        """Those that its rules set."""
        return frozenset(rule.mark for rule in self.rules if rule.mark)


@dataclass(frozen=True, slots=True)
class TeamSettings:
    profile: Profile = Profile.STANDARD
    disabled: tuple[str, ...] = ()
    #: Rules in dry run.
    trial: tuple[str, ...] = ()
    dry_run: bool = False
    on_error: str = "pass"
    #: Rules that are on although the profile leaves them out.
    enabled: tuple[str, ...] = ()
    #: The version whose rules the organization has accepted. Later ones run in dry run.
    accepted: int = RULES_VERSION


@dataclass(frozen=True, slots=True)
class Layer:
    """A policy set as it is assigned."""

    policy_set: PolicySet
    version: int = 0
    baseline: bool = False
    workspace_glob: str = ""
    dry_run: bool = False
    repo_glob: str = ""

    @property
    def limited(self) -> bool:
        """It applies only in some places, and so can only tighten."""
        return bool(self.workspace_glob or self.repo_glob)

    @property
    def label(self) -> str:
        return f"{self.policy_set.name}@{self.version}"


def same_type(value: object, default: object) -> bool:
    """Whether a tuned value can stand in for a setting's default."""
    numbers = (int, float)
    return type(value) is type(default) or (type(value) in numbers and type(default) is float)
