"""Works out the team's switches that match an ECC setup, and what becomes of each hook."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from policies.ecc import catalogue
from policies.ecc.hooks import HooksFile
from policies.engine.rules import Profile, Rule
from policies.packs import builtin_sets
from policies.sets.effective import policy_of
from policies.tenants.models import Team

_OFF = ("0", "false", "off", "disabled", "disable")


@dataclass(frozen=True)
class Plan:
    #: The changes to pass to `set_switches`.
    switches: dict[str, Any]
    #: Each hook, with the ids of the rules that stand for it.
    mapped: dict[str, list[str]]
    #: Each other hook, with why it stays on the developer's machine.
    local: dict[str, str]
    notes: list[str]


def plan_for(team: Team, file: HooksFile, environment: Mapping[str, str]) -> Plan:
    """Work out the import. An ECC variable that is not set has ECC's default."""
    given = {name: text.strip().lower() for name, text in {**file.variables, **environment}.items()}
    profile = given.get("ECC_HOOK_PROFILE") or Profile.STANDARD.value
    if profile not in list(Profile):
        raise ValidationError(f"ECC_HOOK_PROFILE is {profile!r}. Use one of: {', '.join(Profile)}.")
    # A dispatcher's own id is not expanded: in ECC it turns none of its guards off.
    off = given.get("ECC_DISABLED_HOOKS", "").replace(",", " ").split()
    if given.get("ECC_GATEGUARD") in _OFF or given.get("GATEGUARD_DISABLED") == "1":
        off += catalogue.GATEGUARD

    from_ecc = [rule for pack in builtin_sets() for rule in pack.rules if rule.aliases]
    # What the team disabled on its own stays so. What ECC has a switch for follows that switch.
    named = {name for rule in from_ecc for name in (rule.id, *rule.aliases)}
    disabled = [name for name in team.disabled_rules if name not in named]
    disabled += [id for name in off for id in _rules_for(name, from_ecc)]
    locks = policy_of(team).locks
    locked = sorted({rule.id for rule in from_ecc if rule in locks.rules} & set(disabled))
    disabled = [id for id in disabled if id not in locked]
    dry_run = given.get("ECC_DRY_RUN", "")
    switches = {
        "profile": profile,
        "dry_run": dry_run == "1",
        "disabled_rules": list(dict.fromkeys(disabled)),
    }

    rules = {name: _rules_for(catalogue.PART_OF.get(name, name), from_ecc) for name in file.names}
    mapped = {name: ids for name, ids in rules.items() if ids}
    local = {n: catalogue.LOCAL.get(n, catalogue.UNKNOWN) for n in rules if n not in mapped}
    notes = [
        f"ECC_DISABLED_HOOKS names {name!r}, which turns no rule off."
        for name in off
        if not _rules_for(name, from_ecc) and name not in local
    ]
    if locked:
        notes.append(f"The organization has locked these, which stay on: {', '.join(locked)}.")
    if dry_run not in ("", "1", *_OFF):
        notes.append(f"ECC_DRY_RUN is {dry_run!r}. As in ECC, only 1 starts a dry run.")
    covered = {id for ids in mapped.values() for id in ids}
    if others := [rule.id for rule in from_ecc if rule.id not in {*covered, *disabled}]:
        notes.append(f"No hook in the file stands for these, which stay: {', '.join(others)}.")
    return Plan(switches, mapped, local, notes)


def _rules_for(hook: str, rules: list[Rule]) -> list[str]:
    return [rule.id for rule in rules if hook in rule.aliases]
