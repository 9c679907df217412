"""Whose word on tools and environments a rule takes."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from policies.engine.actions import Listing
from policies.engine.effects import Basis, Command, Target
from policies.engine.rules.catalogue import Catalogue
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.model import PolicySet

_DECLARED: WeakKeyDictionary[PolicySet, Catalogue] = WeakKeyDictionary()


def _declared(policy_set: PolicySet) -> Catalogue:
    if (found := _DECLARED.get(policy_set)) is None:
        found = _DECLARED[policy_set] = Catalogue(policy_set.tools, Basis.DECLARED)
    return found


class Declarations:
    """What some sets declare, in their order, on top of the built-in catalogue."""

    def __init__(self, builtin: Catalogue, sets: Sequence[PolicySet]) -> None:
        self.catalogues = [*(_declared(each) for each in sets if each.tools), builtin]
        self.environments = [
            (target, each.environments[target])
            for target in (Target.PRODUCTION, Target.LOCAL)
            for each in sets
            if target in each.environments
        ]


class MeteredKnowledge:
    """Declarations as one call consults them."""

    __slots__ = ("_declarations", "_meter")

    def __init__(self, declarations: Declarations, meter: Meter) -> None:
        self._declarations, self._meter = declarations, meter

    def look_up(self, command: Command) -> Listing | None:
        found = None
        for catalogue in self._declarations.catalogues:
            if listing := catalogue.look_up(command, self._meter):
                if found:
                    listing = replace(
                        listing,
                        target=found.target or listing.target,
                        dry_run=found.dry_run or listing.dry_run,
                        never_local=found.never_local or listing.never_local,
                        text=found.text + listing.text,
                    )
                if listing.action:
                    return listing
                found = listing
        return found

    def environment(self, name: str) -> Target | None:
        for target, names in self._declarations.environments:
            self._meter.spend(2 * STEP)
            if name in names:
                return target
        return None

    def spend(self, steps: int) -> None:
        self._meter.spend(STEP * steps)
