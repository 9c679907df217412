"""Applies a policy file, without losing what people have saved in the set's draft."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.changes import record_change
from policies.engine.rules import PolicyError
from policies.models import StoredSet
from policies.sets import publishing
from policies.sets.compiled import parsed
from policies.sets.merge import merged
from policies.sets.rule_edits import id_of, rules_in, with_test
from policies.sets.vetting import vet, warnings_of
from policies.sets.yaml_edits import data_of, keyword, rows_of, tidy, value_of, with_line_feeds
from policies.tenants.models import Member, Organization, Team


@dataclass(frozen=True)
class Placement:
    """Where a set is to apply, besides where it does."""

    teams: Sequence[Team] = ()
    workspace_glob: str = ""
    repo_glob: str = ""
    dry_run: bool = False
    baseline: bool | None = None

    def assign(self, stored: StoredSet, actor: Member | None) -> None:
        if self.baseline is not None:
            publishing.set_baseline(stored, self.baseline, actor=actor)
        if (self.workspace_glob or self.repo_glob or self.dry_run) and not self.teams:
            raise ValidationError(
                "--workspace, --repo and --dry-run describe an assignment: give --team too."
            )
        for team in self.teams:
            publishing.assign(
                stored,
                team,
                workspace_glob=self.workspace_glob,
                repo_glob=self.repo_glob,
                dry_run=self.dry_run,
                actor=actor,
            )


@dataclass(frozen=True)
class Applied:
    name: str
    version: int | None
    changed: bool
    standing: str
    #: What became of work in the draft.
    remark: str
    warnings: list[str]


def text_of(source: str) -> str:
    """A file's text as it is stored, whichever system checked it out."""
    return with_line_feeds(source.removeprefix("\ufeff"))


@transaction.atomic
def apply_and_assign(
    organization: Organization,
    source: str,
    placement: Placement,
    note: str = "",
    *,
    draft: bool = False,
    replace_draft: bool = False,
    actor: Member | None,
) -> Applied:
    """All that `policy apply` does, on the server or through the API."""
    publishing.require_an_admin(actor)
    if draft and (placement.teams or placement.baseline is not None):
        raise ValidationError("A draft applies to nobody: leave out --team and --baseline.")
    source = text_of(source)
    organization.announce_change()
    old = publishing.find_set(organization.policy_sets.all(), publishing.name_in(source))
    before = old and (standing(old), old.draft)
    stored, remark = apply_file(
        organization,
        source,
        note,
        publish=not draft,
        replace_draft=replace_draft,
        baseline=placement.baseline,
        actor=actor,
    )
    if draft:
        vetted = vet(parsed(source), organization)
        warnings = vetted.problems + vetted.warnings
    else:
        placement.assign(stored, actor)
        warnings = warnings_of(stored)
    now, version = standing(stored), stored.current.number if stored.current else None
    changed = before != (now, stored.draft)
    return Applied(stored.name, version, changed, now, remark, list(map(str, warnings)))


def standing(stored: StoredSet) -> str:
    places = ["every team, as a baseline"] if stored.baseline else []
    for one in stored.assignments.select_related("team").order_by("team__slug", "id"):
        where = f" in {one.where}" if one.where else ""
        places.append(f"{one.team}{where}{' (dry run)' if one.dry_run else ''}")
    if stored.current is None:
        return f"{stored} is a draft, and has never been published."
    draft = " Its draft has unpublished changes." if stored.draft != stored.current.source else ""
    return f"{stored.current} applies to {'; '.join(places) or 'no team yet'}.{draft}"


@transaction.atomic
def apply_file(
    organization: Organization,
    source: str,
    note: str = "",
    *,
    publish: bool = True,
    replace_draft: bool = False,
    baseline: bool | None = None,
    actor: Member | None = None,
) -> tuple[StoredSet, str]:
    """Publish the text, or make it the draft. Also returns what became of work in the draft.

    That work is never published by this: it stays in the draft, on top of the text if it can.
    """
    organization.announce_change()
    if old := publishing.find_set(organization.policy_sets.all(), publishing.name_in(source)):
        source = publishing.spelt_as(old, source)
    draft, base, remark = source, source, ""
    if old and not replace_draft:
        draft, base, remark = _draft_after(old, source, publish)
    stored = publishing.save_draft(organization, source, actor=actor)
    if publish:
        publishing.publish(stored, note, baseline=baseline, actor=actor)
    stored.applied = "" if publish and base == source else base
    if draft != source:
        publishing.keep_draft(stored, draft, actor)
    if old and (old.draft, old.current_id) == (stored.draft, stored.current_id):
        # Nothing changed, so an editor that someone has open is not stale.
        stored.revision = old.revision
        stored.edited_by, stored.edited_at = old.edited_by, old.edited_at
    stored.save()
    was = old.draft if old else ""
    if was != stored.draft and (not publish or (replace_draft and old and old.unpublished)):
        changed = {"diff": publishing.text_diff(was, stored.draft, "before", "after")}
        record_change(organization.id, actor, "policy.drafted", stored.name, after=changed)
    return stored, remark


def _draft_after(stored: StoredSet, source: str, publish: bool) -> tuple[str, str, str]:
    """The next draft, the text that it builds on, and a remark."""
    base = stored.applied or (stored.current.source if stored.current else f"name: {stored}")
    base, draft, file = tidy(base), tidy(stored.draft), tidy(source)
    if draft in (base, file):
        return source, source, ""
    if both := _joined(base, draft, file):
        kept = "The draft keeps the changes that were saved in it, on top of this file."
        return (source, source, "") if data_of(both) == data_of(file) else (both, source, kept)
    clash = f"The draft of {stored} has saved changes that clash with this file"
    advice = f"See them with `policy diff {stored} --to draft`, or drop them with --replace-draft."
    if not publish:
        raise ValidationError(f"{clash}, so nothing was changed. {advice}")
    return stored.draft, base, f"{clash}, so it was left as it was, without the file's. {advice}"


def _joined(base: str, draft: str, file: str) -> str | None:
    """The file with the draft's changes, if they can be told apart."""
    with suppress(PolicyError, ValidationError):
        # Saved wrong blocks only add tests, which can be carried over however the file is laid out.
        if _without_tests(draft) in (_without_tests(base), _without_tests(file)):
            before, now, given = (list(_tests(text)) for text in (base, draft, file))
            if all(one in now or one not in given for one in before):
                for rule_id, test in reversed(now):
                    if (rule_id, test) not in before + given:
                        file = _with_test(file, rule_id, test)
                return file
        if both := merged(base, file, draft):
            publishing.name_in(both)
            return both
    return None


def _with_test(source: str, rule_id: str | None, test: Any) -> str:
    """A test whose rule has left the file becomes one of the set's own."""
    ids = {id_of(rule) for rule in rules_in(source)}
    return with_test(source, rule_id if rule_id in ids else None, test)


def _tests(source: str) -> Iterator[tuple[str | None, Any]]:
    for rule_id, owner in [(None, data_of(source)), *((id_of(r), r) for r in rules_in(source))]:
        yield from ((rule_id, test) for test in rows_of(value_of(owner, "tests")))


def _without_tests(source: str) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in owner.items() if keyword(key) not in ("tests", "rules")}
        for owner in (data_of(source), *rules_in(source))
    ]
