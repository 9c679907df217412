"""Applies a policy file, without losing what people have saved in the set's draft."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from policies.engine.rules import PolicyError
from policies.models import StoredSet
from policies.sets import publishing
from policies.sets.merge import merged
from policies.sets.rule_edits import id_of, rules_in, with_test
from policies.sets.yaml_edits import data_of, keyword, rows_of, tidy, value_of
from policies.tenants.models import Organization


@transaction.atomic
def apply_file(
    organization: Organization,
    source: str,
    note: str = "",
    *,
    publish: bool = True,
    replace_draft: bool = False,
    baseline: bool | None = None,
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
    stored = publishing.save_draft(organization, source, actor=None)
    if publish:
        publishing.publish(stored, note, baseline=baseline, actor=None)
    stored.applied = "" if publish and base == source else base
    if draft != source:
        publishing.keep_draft(stored, draft, None)
    stored.save(update_fields=["applied"])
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
