import pytest
from django.core.exceptions import ValidationError

from policies.sets.applying import apply_file
from policies.sets.publishing import save_draft
from policies.sets.rule_edits import with_test
from policies.teams.changes import change_teams

FILE = """name: house
description: Ours.
rules:
  - id: banned
    effect: deny
    match: {command: wipe}
"""
MORE = FILE + "  - {id: other, effect: warn, match: {command: make}}\n"
TEST = {"shell": "wipe --help", "expect": "pass"}


@pytest.fixture
def apply(owner):
    apply_file(owner.organization, FILE)
    return lambda source, **how: apply_file(owner.organization, source, **how)


@pytest.mark.parametrize(
    "source",
    [FILE, MORE, MORE.replace("\n", "\r\n"), FILE.replace("banned", "renamed"), "name: house\n"],
)
def test_a_saved_test_stays_in_the_draft_and_only_the_file_is_published(owner, apply, source):
    save_draft(owner.organization, with_test(FILE, "banned", TEST), actor=owner)
    for _ in range(2):
        stored, remark = apply(source)
        assert stored.current.source == source
        assert stored.draft.count("wipe --help") == 1
        assert ("other" in stored.draft) == ("other" in source)
        assert "keeps" in remark


def test_a_file_that_takes_the_saved_test_in_leaves_nothing_unpublished(owner, apply):
    save_draft(owner.organization, with_test(FILE, "banned", TEST), actor=owner)
    fixed = (
        FILE
        + "    unless: {command: wipe --help}\n    tests: [{shell: wipe --help, expect: pass}]\n"
    )
    stored, remark = apply(fixed)
    assert (stored.unpublished, remark) == (False, "")


def test_each_applied_draft_replaces_the_last_but_not_peoples_work(owner, apply):
    apply(MORE, publish=False)
    assert apply(FILE, publish=False)[0].draft == FILE
    apply(MORE, publish=False)
    save_draft(owner.organization, MORE.replace("Ours", "Mine"), actor=owner)
    assert apply(FILE, publish=False)[0].draft == FILE.replace("Ours", "Mine")


def test_work_that_clashes_is_kept_unless_it_is_to_be_replaced(owner, apply):
    mine, theirs = (FILE.replace("Ours", word) for word in ("Mine", "Theirs"))
    save_draft(owner.organization, theirs, actor=owner)
    with pytest.raises(ValidationError, match="nothing was changed"):
        apply(mine, publish=False)
    for _ in range(2):
        stored, remark = apply(mine)
        assert (stored.current.source, stored.draft) == (mine, theirs)
        assert "clash" in remark
    assert apply(mine, replace_draft=True)[0].draft == mine


def test_a_sets_name_counts_in_any_letter_case(owner):
    organization = owner.organization
    stored, _ = apply_file(organization, "name: Payments\n")
    again, _ = apply_file(organization, "name: payments  # ours\ndescription: New.\n")
    assert (again, again.current.source) == (stored, "name: Payments  # ours\ndescription: New.\n")
    for typed in ("Payments", "PAYMENTS"):
        change_teams(["Web"], assign=typed, actor=owner)
        assert owner.team.assignments.get().policy_set == stored
        change_teams(["Web"], unassign=typed, actor=owner)
        assert not owner.team.assignments.exists()
