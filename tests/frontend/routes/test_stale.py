"""No form undoes what someone else saved after it was opened, or removes for good unasked."""

from dataclasses import replace

import pytest
from django.urls import resolve

from tests.support.forms import form_with, forms_in
from tests.support.routes import CALLS

#: For each form that edits stored values: its page, one person's change, another's, and a third
#: that clashes with the first.
EDITS = [
    ("/teams/web", {"profile": "strict"}, {"on_error": "deny"}, {"profile": "minimal"}),
    ("/teams/web", {"disabled_rules": "banned"}, {"dry_run": "on"}, None),
    ("/people/$person", {"role-web": "admin"}, {"team": "ops"}, {"role-web": "reviewer"}),
    ("/people/$person", {"groups": "contractors"}, {"role": "reviewer"}, None),
    ("/trail", {"legal_hold": "on"}, {"record_days": "90"}, None),
    ("/trail", {"record_days": "400"}, {"payload_days": "30"}, {"record_days": "90"}),
    ("/trail", {"secret_patterns": "acme_[0-9]{9}"}, {}, None),
    ("/sign-in-settings", {"scopes": "groups"}, {"trust_emails": "on"}, {"scopes": "roles"}),
    ("/sign-in-settings", {"form-0-role": "admin"}, {"scopes": "a"}, {"form-0-team": "ops"}),
]
#: Routes whose forms show no stored value to send back. They add a thing, decide one that can be
#: decided once, or set only what was filled in or pressed. A bar names one form of several.
ONLY_ADD_OR_ACT = {
    *("account_logout", "approval", "ask-exception", "cancel-replay", "channel", "channels"),
    *("checklist", "classify-tool", "destination", "device", "exception", "file-report"),
    *("freezes", "invitations", "lift-freeze", "make-rule", "mcp-server", "mcp-servers"),
    *("new-rules", "new-team", "playground", "policies", "policy-baseline", "policy-replays"),
    *("policy-teams|add", "policy-try", "reconnect-mcp-server", "remove-mcp-server"),
    *("remove-person", "remove-provider", "report", "revoke-token", "teams", "tokens"),
    *("trail|url", "unassign-policy", "withdraw-invitation", "verify-trail", "automatic-freezes"),
    *("convert-token", "remove-account", "rotate-account", "rotate-token", "service-accounts"),
    *("disconnect-slack", "slack", "slack-link"),
    *("remove-trust-rule", "revoke-machine", "secret-lookup", "trust-rules"),
    *("erase-change", "erase-decision", "erase-person"),
    "account-zone",  # one value, which only its own person can set
}
#: Red buttons that need no question: an answer to a request, a change that can be taken back, or
#: the last step of a page or a fold that is itself the question.
UNASKED = {
    *("approval", "device", "exception", "policy", "unassign-policy"),
    *("discard-draft", "remove-person", "remove-provider"),
    *("erase-change", "erase-decision", "erase-person"),
}


@pytest.fixture
def every_form(world):
    """Each form on each page, with the name of the route that it posts to."""
    pages = [
        call.url(world)
        for call in CALLS
        if call.method == "GET" and not call.in_api and "export" not in call.address
    ]
    found = [form for page in pages for form in forms_in(world.browser("owner").get(page))]
    return [(resolve(form.action.partition("?")[0]).url_name, form) for form in found]


def sends_back_what_it_showed(form):
    shown = {name.removeprefix("initial-") for name in form.fields if name.startswith("initial-")}
    # A secret is never shown, and a formset's rows are sent back as one value.
    rest = {name for name in form.editable - shown if not name.startswith("form-")}
    return "revision" in form.fields or bool(shown and rest <= {"client_secret"})


def test_every_form_sends_back_what_it_showed_or_edits_nothing(every_form):
    lacking = {
        route
        for route, form in every_form
        if not sends_back_what_it_showed(form)
        and not ONLY_ADD_OR_ACT & {route, *(f"{route}|{name}" for name in form.fields)}
    }
    assert lacking == set()


def test_every_red_button_asks_first(every_form):
    unasked = {
        route
        for route, form in every_form
        for button in form.buttons
        if "danger" in button.get("class", "") and not button["in_confirmation"]
    }
    assert unasked - UNASKED == set()


def opener(world, page, field):
    url, browser = replace(CALLS[0], address=f"/orgs/$org{page}").url(world), world.browser("owner")
    return browser, lambda: form_with(browser.get(url), field)


@pytest.mark.parametrize(("page", "theirs", "mine", "clash"), EDITS, ids=str)
def test_two_peoples_changes_both_hold(world, page, theirs, mine, clash):
    browser, opened = opener(world, page, *theirs)
    stale = opened()
    assert opened().send(browser, **theirs).status_code == 302
    assert stale.send(browser, **mine).status_code == 302
    assert opened().fields.items() >= (theirs | mine).items()


@pytest.mark.parametrize(("page", "theirs", "mine", "clash"), [e for e in EDITS if e[3]], ids=str)
def test_a_clash_is_refused_once_and_nothing_typed_is_lost(world, page, theirs, mine, clash):
    browser, opened = opener(world, page, *theirs)
    stale = opened()
    opened().send(browser, **theirs)
    refused = stale.send(browser, **mine, **clash)
    assert refused.status_code == 409
    said = refused.text.partition("Nothing was saved.")[2].partition("</li>")[0].lower()
    assert all(value in said for value in (*theirs.values(), *clash.values()))
    assert opened().fields.items() >= theirs.items()
    assert not opened().fields.items() & mine.items()
    assert form_with(refused, *theirs).send(browser).status_code == 302
    assert opened().fields.items() >= (mine | clash).items()


def test_a_list_keeps_both_peoples_additions_and_removals(world):
    browser, opened = opener(world, "/teams/web", "disabled_rules")
    opened().send(browser, disabled_rules="banned\r\ndeploys")
    stale = opened()
    opened().send(browser, disabled_rules="deploys\r\ngit.*")
    stale.send(browser, disabled_rules="Banned, secrets.*\r\n\r\n")
    assert opened().fields["disabled_rules"].split() == ["git.*", "secrets.*"]


def test_a_removed_role_is_not_given_back(world):
    browser, opened = opener(world, "/people/$person", "role")
    opened().send(browser, role="admin")
    stale = opened()
    opened().send(browser, role="developer")
    stale.send(browser, team="ops")
    assert opened().fields.items() >= {"role": "developer", "team": "ops"}.items()


def test_a_hold_is_lifted_only_by_unticking_it(world):
    browser, opened = opener(world, "/trail", "legal_hold")
    opened().send(browser, legal_hold="on")
    browser.post("/orgs/acme/trail", {"save": "retention", "record_days": 90})
    assert opened().fields.items() >= {"legal_hold": "on", "record_days": "90"}.items()
    opened().send(browser, legal_hold=None)
    assert "legal_hold" not in opened().fields


def test_a_stale_page_does_not_bring_back_a_removed_provider(world):
    browser, opened = opener(world, "/sign-in-settings", "issuer")
    stale = opened()
    browser.post("/orgs/acme/sign-in-settings/remove")
    refused = stale.send(browser, client_secret="another")
    assert (refused.status_code, opened().fields["issuer"]) == (409, "")
    assert "turned single sign-on off" in refused.text


@pytest.mark.parametrize(
    ("page", "field", "theirs", "mine"),
    [
        ("/teams/web/rules?q=banned", "initial-switch", "Off", "Dry run"),
        ("/findings/$finding", "initial-state", "Dismiss", "Acknowledge"),
    ],
)
def test_a_stale_button_does_not_overrule_another_choice(world, page, field, theirs, mine):
    browser, opened = opener(world, page, field)
    stale, agreeing = opened(), opened()
    opened().send(browser, theirs)
    now = opened().fields[field]
    assert stale.send(browser, mine).status_code == 409
    assert agreeing.send(browser, theirs).status_code == 302
    assert opened().fields[field] == now != stale.fields[field]
