"""What in a set cannot work where it is to apply: its locks, tunings, marks and approvers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from policies.engine.rules import PolicySet, Problem, Rule
from policies.engine.rules.dependencies import (
    SECRET_READ,
    UNTRUSTED_TEXT,
    Locks,
    marks_in,
    names_mark,
    raises_findings,
    setters_of_marks,
)
from policies.engine.rules.flaws import Flaw, flaws_in, terms_of
from policies.engine.rules.model import Tuning
from policies.engine.rules.problems import suggestion
from policies.engine.verdicts import Outcome
from policies.models import Assignment, StoredSet
from policies.packs import builtin_sets
from policies.sets.approvers import approver_flaws
from policies.sets.compiled import parsed
from policies.sets.locking import locks_in, why_text_is_lacking
from policies.tenants.models import Organization, Team

#: The most of either that are reported.
MOST = 50


@dataclass(frozen=True)
class Vetted:
    #: These keep the text from being published.
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...]


def vet(
    policy_set: PolicySet, organization: Organization | None, baseline: bool | None = None
) -> Vetted:
    """`baseline` is whether it is to be one, if that is about to change.

    A flaw that the published version has too is only a warning, so that it blocks no other change.
    """
    published = list(organization.policy_sets.select_related("current")) if organization else []
    named = [one for one in published if one.name.casefold() == policy_set.name.casefold()]
    stored = min(named, key=lambda one: one.name != policy_set.name, default=None)
    place = _Place(organization, stored, [one for one in published if one != stored], baseline)
    flaws = sorted(set(place.flaws(policy_set)), key=lambda flaw: (flaw.line, flaw.message))
    old = set()
    if stored and stored.current and any(flaw.fatal for flaw in flaws):
        old = {flaw.message for flaw in place.flaws(parsed(stored.current.source))}
    found: dict[bool, list[Problem]] = {True: [], False: []}
    for flaw in flaws:
        found[flaw.fatal and flaw.message not in old].append(Problem(flaw.line, flaw.message))
    return Vetted(tuple(found[True][:MOST]), tuple(found[False][:MOST]))


def warnings_of(stored: StoredSet) -> tuple[Problem, ...]:
    """What cannot work in its published version, where it now applies."""
    if stored.current is None:
        return ()
    vetted = vet(parsed(stored.current.source), stored.organization)
    return vetted.problems + vetted.warnings


@dataclass
class _Place:
    """Where a set stands among the others. A file that is checked alone has no organization."""

    organization: Organization | None
    stored: StoredSet | None
    others: Sequence[StoredSet]
    wanted_baseline: bool | None

    @property
    def baseline(self) -> bool:
        if self.wanted_baseline is not None:
            return self.wanted_baseline
        return self.stored.baseline if self.stored else self.organization is None

    @cached_property
    def baselines(self) -> list[PolicySet]:
        return [parsed(one.current.source) for one in self.others if one.current and one.baseline]

    @cached_property
    def teams_sets(self) -> list[PolicySet]:
        others = (one for one in self.others if not one.baseline)
        return [parsed(one.current.source) for one in others if one.current]

    def flaws(self, policy_set: PolicySet) -> Iterator[Flaw]:
        locks = locks_in([*self.baselines, *[policy_set] * self.baseline])
        yield from flaws_in(policy_set)
        yield from self._locks(policy_set)
        yield from self._marks(policy_set, locks)
        for tuning in policy_set.tunings:
            yield from self._tuning(policy_set, tuning, locks)
        if self.organization:
            yield from self._names(policy_set, self.organization)
            teams = self.organization.teams.all()
            if self.stored and not self.baseline and (rows := self.stored.assignments.all()):
                teams = teams.filter(id__in=[row.team_id for row in rows])
                yield from _only_tightening(policy_set) if all(row.where for row in rows) else ()
            elif not self.baseline:
                teams = teams.none()
            yield from approver_flaws(policy_set, self.organization, teams)
            yield from self._shared_ids(policy_set, teams)

    def _shared_ids(self, policy_set: PolicySet, teams: QuerySet[Team]) -> Iterator[Flaw]:
        lines = {rule.id: rule.line for rule in policy_set.rules}
        beside = set(Assignment.objects.filter(team__in=teams).values_list("policy_set", flat=True))
        for other in self.others:
            if other.current and (other.baseline or other.id in beside):
                for id in lines.keys() & {one.id for one in parsed(other.current.source).rules}:
                    text = (
                        f"`{other.name}` has a rule `{id}` too. Both apply, and a team's switch or"
                        " an exception cannot tell them apart. Give this one another id."
                    )
                    yield Flaw(lines[id], text)

    def _locks(self, policy_set: PolicySet) -> Iterator[Flaw]:
        lines = [one.line for one in policy_set.locks]
        lines += [rule.line for rule in policy_set.rules if rule.locked]
        if lines and not self.baseline:
            text = "Locks count only in a baseline, and this set is not one, so nothing is locked."
            yield Flaw(min(lines), f"{text} An admin of the organization can make it a baseline.")
        lockable = _rules_in([policy_set, *self.baselines, *builtin_sets()])
        for lock in policy_set.locks:
            if not any(rule.is_named_by(lock.pattern) for rule in lockable):
                for other in self.teams_sets:
                    if any(rule.is_named_by(lock.pattern) for rule in other.rules):
                        text = (
                            f"`{lock.pattern}` cannot be locked: it is in `{other.name}`, which is"
                            " not a baseline. Move the rule here, or make that set a baseline."
                        )
                        yield Flaw(lock.line, text, fatal=self.baseline)
        organization = self.organization if self.baseline else None
        if organization and (why := why_text_is_lacking(organization, policy_set)):
            yield Flaw(min(lines, default=1), why, fatal=True)

    def _marks(self, policy_set: PolicySet, locks: Locks) -> Iterator[Flaw]:
        trusted = _rules_in([*self.baselines, *builtin_sets(), *[policy_set] * self.baseline])
        firm = {SECRET_READ, UNTRUSTED_TEXT, *setters_of_marks(trusted)}
        known = firm.union(policy_set.marks, *(one.marks for one in self.teams_sets))
        for key, mark, line in terms_of(policy_set):
            if key == "marks" and not any(names_mark([mark], one) for one in known):
                # No set can give a mark with a dot or a capital letter.
                hopeless = "." in mark or mark != mark.lower()
                text = f"Nothing sets the mark `{mark}`, so no session has it."
                yield Flaw(line, text + suggestion(mark, known), fatal=hopeless)
        for rule in policy_set.rules:
            if rule in locks.rules:
                asked = rule.when.marks if rule.when else ()
                for mark in {*marks_in([*rule.match, *rule.unless]), *asked} & (known - firm):
                    text = (
                        f"`{rule.id}` is locked, but only a team's set gives the mark `{mark}`, and"
                        " no lock holds that. Set the mark in a baseline."
                    )
                    yield Flaw(rule.line, text)
            elif (
                rule.mark
                and not self.baseline
                and (rule.mark in firm or locks.excused_by(rule.mark))
            ):
                text = (
                    f"`{rule.id}` cannot set the mark `{rule.mark}`, which is a baseline's alone."
                )
                yield Flaw(rule.line, text)

    def _tuning(self, policy_set: PolicySet, tuning: Tuning, locks: Locks) -> Iterator[Flaw]:
        target, line = tuning.target.pattern, tuning.target.line
        sets = [policy_set, *self.baselines, *self.teams_sets, *builtin_sets()]
        named = [rule for rule in _rules_in(sets) if rule.is_named_by(target)]
        if named and tuning.effect and all(map(raises_findings, named)):
            text = (
                f"`{target}` raises findings after a call, so no `effect` makes it stop one."
                f" Write a rule with `marks: {named[0].id}`."
            )
            yield Flaw(line, text, fatal=True)
        held = [rule for rule in named if rule in locks.rules and _loosens(tuning, rule)]
        if held and not self.baseline:
            ids = ", ".join(f"`{rule.id}`" for rule in held[:10])
            text = (
                f"The organization has locked {ids}. Only a baseline can give a locked rule an"
                " `unless`, other settings or a milder effect."
            )
            yield Flaw(line, text, fatal=len(held) == len(named))

    def _names(self, policy_set: PolicySet, organization: Organization) -> Iterator[Flaw]:
        terms = [term for term in terms_of(policy_set) if term.key in ("team", "person.groups")]
        if not terms:
            return
        teams = set(organization.teams.values_list("slug", flat=True))
        groups = set(organization.groups.values_list("key", flat=True))
        for key, name, line in terms:
            if key == "team" and name not in teams:
                yield Flaw(line, f"There is no team `{name}`.{suggestion(name, teams)}")
            elif key != "team" and name.lower() not in groups:
                yield Flaw(line, f"Nobody is in the group `{name}` yet.")


def _rules_in(sets: Sequence[PolicySet]) -> list[Rule]:
    return [rule for one in sets for rule in one.rules]


def _loosens(tuning: Tuning, rule: Rule) -> bool:
    milder = tuning.effect is not None and tuning.effect.rank > rule.effect.rank
    return bool(milder or tuning.unless or tuning.settings)


def _only_tightening(policy_set: PolicySet) -> Iterator[Flaw]:
    why = "has no effect: a set that is limited to some workspaces or repositories only tightens."
    for rule in policy_set.rules:
        if rule.effect is Outcome.ALLOW:
            yield Flaw(rule.line, f"The allow rule `{rule.id}` {why}")
    for tuning in policy_set.tunings:
        if tuning.unless or tuning.settings:
            what = "`unless`" if tuning.unless else "`settings`"
            yield Flaw(tuning.target.line, f"{what} for `{tuning.target.pattern}` {why}")
