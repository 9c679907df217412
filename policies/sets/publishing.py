"""Drafts, publishes, rolls back and assigns policy sets."""

import difflib
from collections.abc import Iterable

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from audit.changes import record_change
from policies.engine.rules import PolicyError, PolicySet, check_policy_set, check_workspace_glob
from policies.engine.rules.repo_globs import checked_repo_glob
from policies.models import Assignment, StoredSet, Version
from policies.sets.compiled import parsed
from policies.sets.effective import known_sets
from policies.sets.locking import require_text_for
from policies.sets.vetting import vet
from policies.sets.yaml_edits import data_of, rewritten, updated, with_line_feeds
from policies.tenants import quotas
from policies.tenants.access import require, require_unfrozen, runs_a_team
from policies.tenants.models import Member, Organization, Role, Team
from policies.tenants.trail import secret_patterns_of

NOTE_LIMIT = 2000
_EVERYWHERE = (
    "As a baseline, {} applies to every team, everywhere. It cannot be put in dry run, or be"
    " limited to some workspaces or repositories."
)


class Stale(Exception):
    """Someone else changed the set after the actor last saw it."""


def require_an_admin(actor: Member | None) -> None:
    if actor and not runs_a_team(actor):
        raise PermissionDenied("This needs the admin role, in a team or the whole organization.")


def sets_for(member: Member) -> QuerySet[StoredSet]:
    sets = member.organization.policy_sets.select_related("current")
    sets = sets.prefetch_related("assignments__team")
    return sets if runs_a_team(member) else sets.exclude(current=None)


def can_edit(stored: StoredSet, member: Member) -> bool:
    """Whether the member may change the set: an admin of every team it binds, and of a keeper."""
    if member.holds(Role.ADMIN):
        return True
    teams = set(member.teams_as(Role.ADMIN))
    bound = {assignment.team_id for assignment in stored.assignments.all()}
    kept = any(str(team_id) in stored.keepers for team_id in teams)
    return kept and not stored.baseline and bound <= teams


def require_editor(stored: StoredSet, actor: Member | None) -> None:
    if actor and not can_edit(stored, actor):
        raise PermissionDenied(
            f"This needs the admin role in every team that {stored} binds, and in one that made it"
            " or was given it. An admin of the whole organization can change any set."
        )


def keepers_for(maker: Member | None) -> list[str]:
    """What a team's admin makes is their teams'. Any other set is the organization's."""
    if maker is None or maker.holds(Role.ADMIN):
        return []
    return sorted(map(str, maker.teams_as(Role.ADMIN)))


def set_keeper(stored: StoredSet, team: Team, keeps: bool) -> None:
    """Call it under the organization's lock."""
    stored.refresh_from_db(fields=["keepers"])
    others = [one for one in stored.keepers if one != str(team.id)]
    stored.keepers = sorted([*others, *[str(team.id)] * keeps])
    stored.save(update_fields=["keepers"])


def claim(stored: StoredSet, revision: int | None, actor: Member | None) -> None:
    """Begin a change: take the lock, and check the role and that the actor saw the latest state."""
    stored.organization.announce_change()
    try:
        stored.refresh_from_db()
    except StoredSet.DoesNotExist:
        raise Stale(f"{stored} has been deleted.") from None
    require_editor(stored, actor)
    if revision is not None and revision != stored.revision:
        raise Stale(f"{stored.edited_by} changed {stored} after you opened it.")


def keep_draft(stored: StoredSet, source: str, actor: Member | None) -> None:
    """Save the draft and count a revision. The caller must have called `claim`."""
    stored.draft = source
    stored.revision += 1
    stored.edited_by, stored.edited_at = _name_of(actor), timezone.now()
    stored.save()


def _name_of(actor: Member | None) -> str:
    return actor.email if actor else "command line"


@transaction.atomic
def save_draft(organization: Organization, source: str, *, actor: Member | None) -> StoredSet:
    """Keep the text as the draft of the set that it names. Its tests need not hold yet."""
    organization.announce_change()
    name, sets = name_in(source), organization.policy_sets
    stored = find_set(sets.all(), name)
    if stored is None:
        quotas.SETS.check(organization, sets.all())
        stored = sets.create(name=name, keepers=keepers_for(actor))
    claim(stored, None, actor)
    if (source := spelt_as(stored, source)) != stored.draft:
        keep_draft(stored, source, actor)
    return stored


def find_set(sets: QuerySet[StoredSet], name: str) -> StoredSet | None:
    """The set of this name in any letter case. Of two that differ only so, the one spelt alike."""
    names = sets.values_list("name", flat=True)
    alike = [one for one in names if one.casefold() == name.strip().casefold()]
    return sets.filter(name__in=[name] if name in alike else alike).first()


def spelt_as(stored: StoredSet, source: str) -> str:
    """The text with the set's name in the letter case by which decisions cite it."""
    name = name_in(source)
    if name == stored.name or name.casefold() != stored.name.casefold():
        return source
    return rewritten(source, updated(data_of(source), {"name": stored.name}))


def name_in(source: str) -> str:
    if not (name := parsed(source).name).isprintable():
        raise ValidationError("A set's name cannot hold line breaks or control characters.")
    return name


@transaction.atomic
def publish(
    stored: StoredSet,
    note: str = "",
    *,
    baseline: bool | None = None,
    revision: int | None = None,
    actor: Member | None,
) -> Version:
    """Make the draft the current version, if it is sound and its tests hold.

    A draft that equals the current version adds none. `baseline` makes the set one, or ends that.
    """
    claim(stored, revision, actor)
    if baseline == stored.baseline:
        baseline = None
    if baseline is not None:
        require(actor, Role.ADMIN)
    problems = vet(parsed(stored.draft), stored.organization, baseline).problems
    if problems and stored.unpublished:
        raise PolicyError(problems)
    version = _add_version(stored, stored.draft, note, actor)
    if baseline is not None:
        set_baseline(stored, baseline, actor=actor)
    return version


@transaction.atomic
def publish_to(
    stored: StoredSet,
    teams: Iterable[Team],
    note: str = "",
    *,
    dry_run: bool = False,
    baseline: bool = False,
    revision: int | None = None,
    actor: Member | None,
) -> Version:
    """Publish and assign, or do neither."""
    if baseline and dry_run:
        raise ValidationError(_EVERYWHERE.format(stored))
    version = publish(stored, note, baseline=baseline or None, revision=revision, actor=actor)
    for team in teams:
        assign(stored, team, dry_run=dry_run or None, actor=actor)
    return version


@transaction.atomic
def roll_back(
    version: Version, note: str = "", *, revision: int | None = None, actor: Member | None
) -> Version:
    """Publish an earlier version's text again. Work in the draft is kept."""
    stored = version.policy_set
    claim(stored, revision, actor)
    if not stored.unpublished:
        stored.draft = version.source
    if stored.baseline:
        require_text_for(stored.organization, parsed(version.source))
    note = note or f"Roll back to version {version.number}"
    return _add_version(stored, version.source, note, actor)


def _add_version(stored: StoredSet, source: str, note: str, actor: Member | None) -> Version:
    require_unfrozen(actor, unless=Role.OWNER)
    previous, note = stored.current, with_line_feeds(note)
    if previous and previous.source == source:
        return previous
    known = known_sets(stored.organization, besides=stored)
    _check_size(stored, source, known)
    check_policy_set(
        parsed(source),
        known,
        stored.organization.accepted_rules,
        secret_patterns_of(stored.organization),
    )
    stored.current = version = stored.versions.create(
        number=previous.number + 1 if previous else 1,
        source=source,
        author=_name_of(actor),
        note=note,
    )
    if source == stored.draft:
        stored.applied = ""
    keep_draft(stored, stored.draft, actor)
    record_change(
        stored.organization_id,
        actor,
        "policy.published",
        str(version),
        before=previous and {"version": previous.number},
        after={"version": version.number, "note": note, "diff": diff(previous, version)},
    )
    return version


def _check_size(stored: StoredSet, source: str, known: Iterable[PolicySet]) -> None:
    """Raise unless the quotas leave room for this text in place of the set's published one."""
    old = stored.current.source if stored.current else ""
    others = stored.organization.policy_sets.exclude(pk=stored.pk)
    text = others.aggregate(size=Sum(Length("current__source")))["size"] or 0
    quotas.POLICY_TEXT.check_growth(text + len(old), text + len(source))
    rules = sum(len(one.rules) for one in known if not one.builtin)
    old_rules = len(parsed(old).rules) if old else 0
    quotas.RULES.check_growth(rules + old_rules, rules + len(parsed(source).rules))


def diff(old: Version | None, new: Version | StoredSet) -> str:
    """A unified diff from a version to another, or to a set's draft."""
    text, label = (
        (new.source, str(new)) if isinstance(new, Version) else (new.draft, f"{new} draft")
    )
    return text_diff(old.source if old else "", text, str(old or "nothing"), label)


def text_diff(old: str, new: str, old_label: str, new_label: str) -> str:
    lines = old.splitlines(), new.splitlines()
    return "\n".join(difflib.unified_diff(*lines, old_label, new_label, lineterm=""))


@transaction.atomic
def set_baseline(stored: StoredSet, baseline: bool, *, actor: Member | None) -> None:
    require(actor, Role.ADMIN)
    require_unfrozen(actor, unless=Role.OWNER)
    stored.organization.announce_change()
    baselines = stored.organization.policy_sets.filter(baseline=True)
    if baseline and not baselines.filter(pk=stored.pk).exists():
        quotas.BASELINES.check(stored.organization, baselines)
        stored.refresh_from_db(fields=["current"])
        if stored.current:
            require_text_for(stored.organization, parsed(stored.current.source))
    if StoredSet.objects.filter(pk=stored.pk, baseline=not baseline).update(baseline=baseline):
        record_change(
            stored.organization_id,
            actor,
            "policy.baseline",
            stored.name,
            before=not baseline,
            after=baseline,
        )
    stored.baseline = baseline


@transaction.atomic
def assign(
    stored: StoredSet,
    team: Team,
    *,
    workspace_glob: str = "",
    repo_glob: str = "",
    dry_run: bool | None = False,
    actor: Member | None,
) -> Assignment:
    """With `dry_run` None, an assignment that is there already keeps its mode."""
    require(actor, Role.ADMIN, team)
    require_unfrozen(actor, unless=Role.OWNER)
    if stored.baseline and (dry_run or workspace_glob or repo_glob):
        raise ValidationError(_EVERYWHERE.format(stored))
    if stored.organization_id != team.organization_id or stored.current is None:
        raise ValidationError(f"{team.organization} has published no set named {stored}.")
    try:
        check_workspace_glob(workspace_glob)
        repo_glob = checked_repo_glob(repo_glob)
    except PolicyError as error:
        raise ValidationError(error.problems[0].message) from None
    team.organization.announce_change()
    # Following a set gives no right to change it, or any team's admin could take any set.
    if actor is None or can_edit(stored, actor):
        set_keeper(stored, team, True)
    same = team.assignments.filter(
        policy_set=stored, workspace_glob=workspace_glob, repo_glob=repo_glob
    )
    before = next(map(_terms, same), None)
    if before is None:
        quotas.TEAM_ASSIGNMENTS.check(team.organization, team.assignments.all())
        everyones = Assignment.objects.filter(team__organization_id=team.organization_id)
        quotas.ASSIGNMENTS.check(team.organization, everyones)
    assignment, _ = team.assignments.update_or_create(
        defaults={} if dry_run is None else {"dry_run": dry_run},
        policy_set=stored,
        workspace_glob=workspace_glob,
        repo_glob=repo_glob,
    )
    if (after := _terms(assignment)) != before:
        record_change(
            team.organization_id,
            actor,
            "policy.assigned",
            stored.name,
            team=team,
            before=before,
            after=after,
        )
    return assignment


def _terms(one: Assignment) -> dict[str, object]:
    terms = {"workspace_glob": one.workspace_glob, "dry_run": one.dry_run}
    return terms | {"repo_glob": one.repo_glob} if one.repo_glob else terms


@transaction.atomic
def unassign(stored: StoredSet, team: Team, *, actor: Member | None, **where: str) -> None:
    """Take the set from the team, or only the assignment that has these globs."""
    require(actor, Role.ADMIN, team)
    require_unfrozen(actor, unless=Role.OWNER)
    team.organization.announce_change()
    assignments = team.assignments.filter(policy_set=stored, **where)
    before = list(map(_terms, assignments))
    if not before:
        raise ValidationError(f"{stored} is not assigned to {team}{' there' if where else ''}.")
    assignments.delete()
    by_the_organization = actor is None or actor.holds(Role.ADMIN)
    if by_the_organization and not team.assignments.filter(policy_set=stored).exists():
        set_keeper(stored, team, False)
    record_change(
        team.organization_id, actor, "policy.unassigned", stored.name, team=team, before=before
    )
