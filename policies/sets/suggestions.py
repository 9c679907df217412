"""Proposes a rule from a recorded call, with that call as its test."""

import re
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.models import Record
from policies.engine.reading import read_effects
from policies.engine.rules import PolicyError, TeamSettings, check_policy_set, load_policy_set
from policies.engine.verdicts import Outcome
from policies.models import StoredSet
from policies.packs import builtin_sets
from policies.scenarios.paring import played
from policies.scenarios.scenario import Scenario
from policies.scenarios.trail import call_of
from policies.sets.attaching import scenario_for_a_test
from policies.sets.compiled import PolicySource, compiled
from policies.sets.drafts import edit_draft, ids_elsewhere, set_named
from policies.sets.locking import baselines_of, locks_in
from policies.sets.matches import Suggestion, matches_for
from policies.sets.publishing import claim
from policies.sets.rule_edits import free_id, rules_in, with_rule, with_test
from policies.sets.yaml_edits import data_of, rewritten, rows_of, updated, value_of, written
from policies.tenants.models import Member, Organization

#: Chosen in place of an effect, to give the built-in rule that stopped the call an `unless`.
EXEMPT = "exempt"
MOST = 12


def suggestions_for(record: Record) -> list[Suggestion]:
    """What a rule could match in the call, the narrowest first."""
    return _offered(record, scenario_for_a_test(record)) if record.tool else []


def _offered(record: Record, scenario: Scenario | None) -> list[Suggestion]:
    call = call_of(record.tool, record.client, record.workspace, record.content)
    if scenario and scenario.before:
        call, _ = played(scenario, compiled(PolicySource(TeamSettings())))
    matched = record.content.get("why", {}).get("matched", "")
    found = matches_for(read_effects(call), matched)[: 4 * MOST]
    usable = islice((one for one in found if _catches(one, scenario)), MOST)
    whole_tool = Suggestion("tool", record.tool)
    return [*usable, *[whole_tool] * _catches(whole_tool, scenario)]


def _catches(suggestion: Suggestion, scenario: Scenario | None) -> bool:
    try:
        source = written({"name": "trial", "rules": [_rule(suggestion, "deny", scenario)]})
        check_policy_set(load_policy_set(source), ())
    except (PolicyError, ValidationError):
        return False
    return True


def _test(scenario: Scenario | None, expect: str) -> dict[str, Any] | None:
    """The call as a test; None if it was not kept whole, or a policy file cannot hold it."""
    if scenario is None:
        return None
    test = scenario.as_test(expect)
    try:
        load_policy_set(written({"name": "trial", "tests": [test]}))
    except (PolicyError, ValidationError):
        return None
    return test


def _rule(suggestion: Suggestion, effect: str, scenario: Scenario | None) -> dict[str, Any]:
    named = f"{suggestion.key} {suggestion.pattern}".removeprefix("command ")
    rule_id = "-".join(re.findall("[a-z0-9]+", named.lower()))[:60].strip("-") or "new-rule"
    test = _test(scenario, effect)
    rule = {"id": rule_id, "effect": effect, "match": suggestion.clause}
    return rule | ({"tests": [test]} if test else {})


def exemptable_rule(record: Record) -> str:
    """The built-in rule that matched the call, if a set can give it an `unless`."""
    rules = (rule for pack in builtin_sets() for rule in pack.rules)
    is_builtin = record.content.get("why", {}).get("source") == "builtin"
    known = any(rule.id == record.rule and not rule.check for rule in rules)
    return record.rule if is_builtin and known else ""


def why_not_exempted(record: Record, organization: Organization) -> str:
    """Why no set but a baseline can exempt the call from its rule, if that is so."""
    locked = {rule.id for rule in locks_in(baselines_of(organization)).rules}
    if (rule_id := exemptable_rule(record)) not in locked:
        return ""
    return (
        f"The organization has locked {rule_id}, so only a baseline can exempt a call from it."
        " An admin of the organization can do that, or grant an exception."
    )


def _add(stored: StoredSet, record: Record, chosen: Suggestion, effect: str, actor: Member) -> str:
    """Add to the draft as it now stands, so nobody's work is lost. Gives the new rule's id."""
    claim(stored, None, actor)
    scenario = scenario_for_a_test(record)
    if not record.tool or chosen not in _offered(record, scenario):
        raise ValidationError("Choose one of the matches that are offered for this call.")
    if effect == EXEMPT:
        if not stored.baseline and (why := why_not_exempted(record, stored.organization)):
            raise ValidationError(why)
        source, rule_id = _with_unless(stored.draft, record, scenario, chosen), ""
    else:
        rules, rule = rules_in(stored.draft), _rule(chosen, effect, scenario)
        rule_id = rule["id"] = free_id(rules, rule["id"], ids_elsewhere(stored, rule["id"]))
        source = with_rule(stored.draft, len(rules), rule)
    edit_draft(stored, source, revision=stored.revision, actor=actor)
    return rule_id


def _with_unless(source: str, record: Record, scenario: Scenario | None, chosen: Suggestion) -> str:
    if not (rule_id := exemptable_rule(record)):
        raise ValidationError("No built-in rule that takes an `unless` matched this call.")
    data = data_of(source)
    tunings = value_of(data, "tune") or {}
    tuning = tunings.get(rule_id) or {}
    tuning = updated(tuning, {"unless": [*rows_of(value_of(tuning, "unless")), chosen.clause]})
    source = rewritten(source, updated(data, {"tune": tunings | {rule_id: tuning}}))
    test = _test(scenario, Outcome.PASS.value)
    return with_test(source, None, test) if test else source


@transaction.atomic
def make_rule(
    set_name: str, record: Record, chosen: Suggestion, effect: str, *, actor: Member
) -> tuple[StoredSet, str]:
    """Add the rule to the draft of the set with this name, which is created if it is missing."""
    stored = set_named(set_name, actor=actor)
    return stored, _add(stored, record, chosen, effect, actor)
