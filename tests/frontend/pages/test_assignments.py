import pytest

from policies.sets import publishing
from tests.support.forms import form_with, forms_in


@pytest.fixture
def stored(owner, client):
    client.force_login(owner.user)
    stored = publishing.save_draft(owner.organization, "name: house\n", actor=owner)
    publishing.publish(stored, actor=owner)
    return stored


def rows(stored):
    return dict(stored.assignments.values_list("workspace_glob", "dry_run"))


def page(client, stored, tab="teams"):
    return client.get(f"/orgs/acme/policies/{stored.id}/{tab}")


@pytest.mark.parametrize("glob", ["", "**/payments"])
def test_adding_a_set_in_bulk_ends_no_dry_run(owner, client, stored, glob):
    publishing.assign(stored, owner.team, workspace_glob=glob, dry_run=True, actor=owner)
    form = {"teams": owner.team.slug, "assign": "house"}
    assert "stays in dry run" in client.post("/orgs/acme/teams", form, follow=True).text
    assert rows(stored) == {"": True, glob: True}


def test_only_its_own_button_ends_a_dry_run(owner, client, stored):
    publishing.save_draft(owner.organization, "name: house\ndescription: New.\n", actor=owner)
    publish = form_with(page(client, stored, "publish"), "Publish")
    publishing.assign(stored, owner.team, dry_run=True, actor=owner)
    assert publish.send(client, teams=owner.team.slug).status_code == 302
    form_with(page(client, stored), "Assign").send(client)
    assert "stays in dry run" in page(client, stored).text
    assert rows(stored) == {"": True}
    form_with(page(client, stored), "Enforce").send(client)
    assert rows(stored) == {"": False}


def test_a_stale_row_does_not_bring_back_its_assignment(owner, client, stored):
    publishing.assign(stored, owner.team, dry_run=True, actor=owner)
    stale = form_with(page(client, stored), "Enforce")
    publishing.unassign(stored, owner.team, actor=owner)
    assert (stale.send(client).status_code, rows(stored)) == (409, {})


@pytest.mark.parametrize("taken", ["", "**/a"])
def test_taking_a_set_from_one_workspace_leaves_the_other_rows(owner, client, stored, taken):
    globs = {"", "**/a", "**/b"}
    for glob in globs:
        publishing.assign(stored, owner.team, workspace_glob=glob, actor=owner)
    (form,) = (
        one
        for one in forms_in(page(client, stored))
        if one.action.endswith("/remove") and one.fields["workspace_glob"] == taken
    )
    form.send(client)
    assert set(rows(stored)) == globs - {taken}
    client.post(form.action)
    assert rows(stored) == {}
