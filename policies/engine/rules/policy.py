"""One team's policy: the built-in packs, the sets assigned to it, and its switches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache, partial
from typing import Any

from policies.engine.calls import Call
from policies.engine.paths import Place
from policies.engine.rules.declarations import Declarations
from policies.engine.rules.dependencies import Locks, locks_of
from policies.engine.rules.document import Node
from policies.engine.rules.index import Index, index_of
from policies.engine.rules.matching import Clause
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.model import (
    Layer,
    PolicySet,
    Profile,
    Rule,
    TeamSettings,
    Tuning,
    same_type,
)
from policies.engine.rules.path_patterns import PathPattern, probe
from policies.engine.rules.problems import BadPattern
from policies.engine.rules.repo_globs import binds
from policies.engine.verdicts import Hit, Outcome


class RuleState(StrEnum):
    ENFORCING = "enforcing"
    DRY_RUN = "dry run"
    DISABLED = "disabled"
    OFF_BY_PROFILE = "off by profile"


@dataclass(frozen=True, slots=True)
class ActiveRule:
    """A rule as it stands for one team, after locks, tuning and switches."""

    rule: Rule
    #: `builtin`, or `name@version`.
    source: str
    state: RuleState
    locked: bool
    effect: Outcome
    settings: Mapping[str, Any]
    unless: tuple[Clause, ...]
    workspace_glob: str = ""
    #: The stricter effect that a set in dry run would give it.
    trial_effect: Outcome | None = None
    repo_glob: str = ""
    #: The id of the locked rule that depends on this one, if that alone is why it is locked.
    needed_by: str = ""

    @property
    def id(self) -> str:
        return self.rule.id

    @property
    def on(self) -> bool:
        return self.state is RuleState.ENFORCING or self.state is RuleState.DRY_RUN

    @property
    def enforced(self) -> bool:
        return self.state is RuleState.ENFORCING

    def hit(
        self,
        matched: str = "",
        reason: str | None = None,
        instead: str | None = None,
        outcome: Outcome | None = None,
    ) -> Hit:
        return Hit(
            rule=self.rule.id,
            outcome=outcome or self.effect,
            reason=self.rule.reason if reason is None else reason,
            matched=matched,
            instead=self.rule.instead if instead is None else instead,
            source=self.source,
            enforced=self.enforced,
            locked=self.locked,
            approvers=self.rule.approvers,
            approvals=self.rule.approvals,
            self_approval=self.rule.self_approval,
            escalate_after=self.rule.escalate_after,
            escalate_to=self.rule.escalate_to,
        )


def _workspace_pattern(glob: str) -> PathPattern:
    """A pattern for the workspace and its subfolders, where an agent is still in the project."""
    glob = glob.strip().replace("\\", "/").rstrip("/")
    anchored = glob.startswith(("/", "~")) or glob[1:2] == ":"
    return PathPattern([f"{glob}/**" if anchored or not glob else f"**/{glob}/**"])


def check_workspace_glob(glob: str) -> None:
    """Raises `PolicyError` if an assignment's glob cannot be compiled."""
    if glob:
        Node(1, glob, "workspace").compiled(lambda text: _workspace_pattern(text).matches(b""))


@lru_cache(maxsize=4096)
def _workspaces(glob: str) -> PathPattern:
    try:
        return _workspace_pattern(glob)
    except BadPattern:
        # Such an assignment can only tighten, so the safe reading is that it applies.
        return PathPattern(["**"])


class _Active(dict[str, ActiveRule | None]):
    """Each built-in rule by its id; None if it is off."""

    def __init__(self, scope: "Scope", builtin: Index) -> None:
        self._scope, self._rules = scope, builtin.by_id

    def __missing__(self, rule_id: str) -> ActiveRule | None:
        if (rule := self._rules.get(rule_id)) is None:
            return None
        active = self._scope.resolve(rule, None)
        return self.setdefault(rule_id, active if active.on else None)


class Scope:
    """The layers that apply in some workspace. Rules are resolved when first needed."""

    def __init__(
        self, builtin: Index, layers: Sequence[Layer], settings: TeamSettings, locks: Locks
    ) -> None:
        self.settings, self.locks = settings, locks
        self.indexes: list[tuple[Layer | None, Index]] = [(None, builtin)]
        self.indexes += [(layer, index_of((layer.policy_set,))) for layer in layers]
        self.detector = builtin.detector
        #: What the rules' `contains` look for.
        self.sought = frozenset(kind for _, index in self.indexes for kind in index.sought)
        # Layers that can only tighten come last, so that no other layer loosens what they set.
        in_order = sorted(layers, key=lambda at: (at.dry_run, at.limited))
        self._tunings = [(at, tuning) for at in in_order for tuning in at.policy_set.tunings]
        self._resolved: dict[tuple[Rule, int], ActiveRule] = {}
        switches = len(settings.disabled) + len(settings.trial) + len(settings.enabled)
        self._cost_of_resolving = STEP * (10 + switches + len(self._tunings))
        self.active = _Active(self, builtin)
        #: The programs that the enforced sets declare to start another command.
        self.wrappers = frozenset(
            name for at in layers if not at.dry_run for name in at.policy_set.wrappers
        )
        # A rule sees a call as the sets that may loosen it declare it, and also as each wider
        # circle of sets does. So the wider circles can add matches, and never take one away.
        declaring = [at for at in in_order if at.policy_set.tools or at.policy_set.environments]
        enforced = [at for at in declaring if not at.dry_run]
        everywhere = [at for at in enforced if not at.limited]
        circles = ([at for at in everywhere if at.baseline], everywhere, enforced, declaring)
        keys = [tuple(at.policy_set for at in reversed(circle)) for circle in circles]
        made = {key: Declarations(builtin.catalogue, key) for key in keys}
        self._baseline, self._everywhere, self.declarations, self._on_trial = (
            made[key] for key in keys
        )
        self._enforced = list(dict.fromkeys(made[key] for key in keys[:-1]))

    def declarations_in(self, layer: Layer | None) -> list[Declarations]:
        """Every reading of a call that some rule of the layer is tried on."""
        return [self._on_trial] if layer and layer.dry_run else self._enforced

    def declarations_for(self, active: ActiveRule, layer: Layer | None) -> list[Declarations]:
        """The readings of a call that a rule is tried on, the most trusted first."""
        if layer and layer.dry_run:
            return [self._on_trial]
        trusted = [self._baseline] if active.locked else []
        return list(dict.fromkeys([*trusted, self._everywhere, self.declarations]))

    def may_mark(self, mark: str, layer: Layer | None) -> bool:
        """An `unless` can go by a mark, so one that a more trusted set sets is that set's alone.

        So is one that excuses a call from a locked rule, even if no baseline sets it.
        """
        if not _is_lockable(layer) and self.locks.excused_by(mark):
            return False
        return layer is None or not any(
            mark in other.policy_set.marks and _trust(other) > _trust(layer)
            for other, _ in self.indexes
            if other and not other.dry_run
        )

    def guards(self, program: str) -> bool:
        return any(program in index.guarded_programs for _, index in self.indexes)

    def has_locks(self, layer: Layer | None, index: Index) -> bool:
        """Whether one of its rules may be locked. It is known without resolving any."""
        return _is_lockable(layer) and (index.has_locked_rules or bool(self.locks.patterns))

    def enforces(self, layer: Layer | None, index: Index) -> bool:
        """Whether one of its rules may be enforced."""
        in_dry_run = self.settings.dry_run or (layer is not None and layer.dry_run)
        return not in_dry_run or self.has_locks(layer, index)

    def resolve(self, rule: Rule, layer: Layer | None, meter: Meter | None = None) -> ActiveRule:
        key = rule, id(layer)
        if (active := self._resolved.get(key)) is None:
            if meter:
                meter.spend(self._cost_of_resolving)
            active = self._resolved[key] = self._resolve(rule, layer)
        return active

    def _resolve(self, rule: Rule, layer: Layer | None) -> ActiveRule:
        locked = _is_lockable(layer) and rule in self.locks.rules
        profile = self.settings.profile
        if locked and profile == Profile.MINIMAL:
            profile = Profile.STANDARD
        active = ActiveRule(
            rule=rule,
            source=layer.label if layer else "builtin",
            state=self._state(rule, layer, locked),
            locked=locked,
            effect=rule.effect,
            settings={
                name: values.get(profile, next(iter(values.values())))
                for name, values in rule.settings.items()
            },
            unless=rule.unless,
            workspace_glob=layer.workspace_glob if layer else "",
            repo_glob=layer.repo_glob if layer else "",
            needed_by=self.locks.needed_by.get(rule, "") if locked else "",
        )
        for tuner, tuning in self._tunings:
            if rule.effect is not Outcome.ALLOW and rule.is_named_by(tuning.target.pattern):
                active = _tuned(active, tuning, tuner, profile)
        return active

    def _state(self, rule: Rule, layer: Layer | None, locked: bool) -> RuleState:
        settings = self.settings
        if layer and layer.limited and rule.effect is Outcome.ALLOW:
            return RuleState.DISABLED
        unaccepted = rule.since > settings.accepted
        if locked:
            return RuleState.DRY_RUN if unaccepted else RuleState.ENFORCING
        if any(map(rule.is_named_by, settings.disabled)):
            return RuleState.DISABLED
        in_profile = settings.profile in rule.profiles
        if not in_profile and not any(map(rule.is_named_by, settings.enabled)):
            return RuleState.OFF_BY_PROFILE
        on_trial = (layer and layer.dry_run) or any(map(rule.is_named_by, settings.trial))
        return (
            RuleState.DRY_RUN if settings.dry_run or on_trial or unaccepted else RuleState.ENFORCING
        )


def _trust(layer: Layer) -> int:
    return 2 if layer.baseline else 0 if layer.limited else 1


def _is_lockable(layer: Layer | None) -> bool:
    return layer is None or (layer.baseline and not layer.dry_run)


def _tuned(active: ActiveRule, tuning: Tuning, tuner: Layer, profile: Profile) -> ActiveRule:
    effect = tuning.effect or active.effect
    tighter = effect.rank < active.effect.rank
    if tuner.dry_run:
        return replace(active, trial_effect=effect) if tighter else active
    # Whether a number is tighter cannot be told, so where only tightening counts it is left alone.
    if tuner.limited or (active.locked and not tuner.baseline):
        return replace(active, effect=effect) if tighter else active
    settings = {
        name: values[profile]
        for name, values in tuning.settings.items()
        if profile in values and same_type(values[profile], active.settings.get(name))
    }
    return replace(
        active,
        effect=effect,
        settings={**active.settings, **settings},
        unless=active.unless + tuning.unless,
    )


class Policy:
    """A compiled policy. Threads may share it: a race only repeats some work."""

    def __init__(self, builtin: Index, layers: Sequence[Layer], settings: TeamSettings) -> None:
        self.settings = settings
        self.versions = tuple(dict.fromkeys(layer.label for layer in layers))
        self._builtin = builtin
        self._locks_of = lru_cache(maxsize=8)(partial(locks_of, builtin))
        # Sets in dry run are tried last, so that their cost never leaves an enforced rule untried.
        self._layers = sorted(layers, key=lambda layer: (layer.dry_run, not layer.baseline))
        self._limited = any(layer.limited for layer in layers)
        self.by_repo = any(layer.repo_glob for layer in layers)
        self._everywhere = self._scope_of([at for at in self._layers if not at.limited])
        # This indexes the sets for some workspaces now, rather than during their first call.
        self._whole = self._scope_of(self._layers) if self._limited else self._everywhere
        self.has_locks = any(self._whole.has_locks(*each) for each in self._whole.indexes)
        self.locks = self._everywhere.locks
        trusted = (name for at in layers if _is_lockable(at) for name in at.policy_set.wrappers)
        self.baseline_wrappers = frozenset(trusted)
        #: The declared wrappers that a locked rule does not take on trust.
        self.doubted_wrappers = (
            self._whole.wrappers - self.baseline_wrappers if self.has_locks else frozenset()
        )
        self._scope_in = lru_cache(maxsize=64)(self._find_scope)

    def scope(self, workspace: str, repos: tuple[str, ...] = ()) -> Scope:
        """`repos` are those of the session's history."""
        if not self._limited:
            return self._everywhere
        return self._scope_in(workspace, repos if self.by_repo else ())

    def wrappers(self, call: Call) -> frozenset[str]:
        """The wrappers that are declared where the call is made."""
        if not self._limited:
            return self._everywhere.wrappers
        return self.scope(Place.of(call.cwd, call.workspace).workspace, call.history.repos).wrappers

    def active(self, rule_id: str, workspace: str = "") -> ActiveRule | None:
        """The built-in rule with this id, if it is on."""
        return self.scope(workspace).active[rule_id]

    @cached_property
    def rules(self) -> tuple[ActiveRule, ...]:
        """Every rule, on or off. One from a limited assignment is shown as it stands there."""
        limited = self._whole
        return tuple(
            (limited if layer and layer.limited else self._everywhere).resolve(rule, layer)
            for layer, index in limited.indexes
            for rule in index.rules
        )

    def _scope_of(self, layers: Sequence[Layer]) -> Scope:
        baselines = tuple(layer.policy_set for layer in layers if _is_lockable(layer))
        return Scope(self._builtin, layers, self.settings, self._locks_of(baselines))

    def _find_scope(self, workspace: str, repos: tuple[str, ...]) -> Scope:
        place = Place.of(workspace)
        here = probe(place.workspace, place)
        return self._scope_of(
            [
                layer
                for layer in self._layers
                if not layer.workspace_glob or _workspaces(layer.workspace_glob).matches(here)
                if not layer.repo_glob or binds(layer.repo_glob, repos)
            ]
        )


def compile_policy(
    builtin: Sequence[PolicySet], layers: Sequence[Layer], settings: TeamSettings
) -> Policy:
    return Policy(index_of(tuple(builtin)), layers, settings)
