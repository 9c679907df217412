"""A team's switches: its profile, disabled rules, dry run and what a fault means."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.changes import record_change
from policies.engine.rules import unknown_rule_ids
from policies.sets.effective import known_sets
from policies.teams.locks import require_locks_to_hold
from policies.tenants.access import require, require_unfrozen
from policies.tenants.models import Member, Role, Team

RULE_LISTS = ("disabled_rules", "enabled_rules", "trial_rules")
SWITCHES = ("profile", "dry_run", "on_error", "metadata_only", *RULE_LISTS)
METADATA_ONLY = (
    "Record who called which tool, when, the kind of action and the verdict, but no commands,"
    " paths, prompts or output. Rules still judge every call. Checks that read stored text are"
    " lost: injection, exfiltration, probing and privilege findings, unlisted tools, and search by"
    " text, path or host reached."
)


@transaction.atomic
def set_switches(team: Team, changes: dict[str, Any], *, actor: Member | None) -> None:
    require(actor, Role.ADMIN, team)
    require_unfrozen(actor, unless=Role.OWNER)
    team.organization.announce_change()
    team.refresh_from_db()
    before, after = {}, {}
    for name in SWITCHES:
        old = getattr(team, name)
        new = changes.get(name, old)
        if name in RULE_LISTS:
            new = _rule_list(team, name, new)
        if new != old:
            before[name], after[name] = old, new
            setattr(team, name, new)
    if after:
        team.full_clean()
        require_locks_to_hold(team, before)
        team.save(update_fields=list(after))
        record_change(
            team.organization_id,
            actor,
            "team.updated",
            team.slug,
            team=team,
            before=before,
            after=after,
        )


def _rule_list(team: Team, name: str, typed: list[str]) -> list[str]:
    ids = list(dict.fromkeys(filter(None, (one.strip().lower() for one in typed))))
    # Only additions are checked: a rule that has since left its set must not block other edits.
    added = [one for one in ids if one not in getattr(team, name)]
    if added and (problems := unknown_rule_ids(added, known_sets(team.organization))):
        raise ValidationError({name: problems})
    return ids
