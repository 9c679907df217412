"""One call's actions, as each rule may see them."""

from policies.engine.actions import everyday_actions, read_actions
from policies.engine.actions.sending import sends_of_staged
from policies.engine.effects import ActionEffect, Basis
from policies.engine.rules.declarations import Declarations, MeteredKnowledge
from policies.engine.rules.index import Index
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.model import Layer
from policies.engine.rules.policy import ActiveRule, Scope
from policies.engine.verdicts import Note, NoteKind, Outcome, Verdict


class Readings:
    """Each reading is made when it is first needed, so a set in dry run pays for its own."""

    __slots__ = ("_made", "_meter", "_scope", "_verdict", "faults")

    def __init__(self, verdict: Verdict, scope: Scope, meter: Meter) -> None:
        self._verdict, self._scope, self._meter = verdict, scope, meter
        self._made: dict[tuple[Declarations, bool], list[ActionEffect]] = {}
        self.faults: dict[tuple[Declarations, bool], Exception] = {}

    def of_layer(self, layer: Layer | None, index: Index) -> list[ActionEffect]:
        found: list[ActionEffect] = []
        for declarations in self._scope.declarations_in(layer):
            found += self._under(declarations, index.asks_for_actions)
        return found

    def of_rule(self, active: ActiveRule, layer: Layer | None, index: Index) -> list[ActionEffect]:
        """Only what is known, and known from the most trusted sets, can allow a call."""
        trusted = self._scope.declarations_for(active, layer)
        readings = [self._under(each, index.asks_for_actions) for each in trusted]
        self._meter.spend(STEP + 2 * sum(map(len, readings)))
        if active.effect is Outcome.ALLOW:
            return [effect for effect in readings[0] if effect.basis is not Basis.GUESS]
        return [effect for reading in readings for effect in reading]

    def fault_of(self, active: ActiveRule, layer: Layer | None, index: Index) -> Exception | None:
        """What went wrong in a reading that the rule is tried on."""
        trusted = self._scope.declarations_for(active, layer)
        for (declarations, everyday), error in self.faults.items():
            if declarations in trusted and (index.asks_for_actions or not everyday):
                return error
        return None

    def _under(self, declarations: Declarations, everyday: bool) -> list[ActionEffect]:
        if (actions := self._made.get((declarations, everyday))) is not None:
            return actions
        verdict = self._verdict
        effects, actions = verdict.effects, []
        try:
            if everyday:
                actions = self._under(declarations, False)
                self._meter.spend(STEP * (5 + 5 * len(effects.commands) + len(effects.paths)))
                actions = actions + everyday_actions(effects, actions)
            else:
                knowledge = MeteredKnowledge(declarations, self._meter)
                actions, unlisted = read_actions(effects, knowledge)
                if effects.history.files or (actions and len(effects.commands) > 1):
                    actions += sends_of_staged(effects, actions, knowledge)
                if declarations is self._scope.declarations:
                    verdict.actions, verdict.unlisted = actions, unlisted
        except Exception as error:  # A fault here must not cancel another rule's denial.
            self._meter.spend(STEP)  # This raises again if the fault was `OutOfWork`.
            text = f"Failed with {type(error).__name__}"
            verdict.notes.append(Note("action.*", text, NoteKind.FAILED))
            self.faults[declarations, everyday] = error
        self._made[declarations, everyday] = actions
        return actions
