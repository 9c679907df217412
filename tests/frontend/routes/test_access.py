"""Every page and API route, as each role, as another tenant and as nobody."""

from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from django.urls import get_resolver, resolve

from tests.support.routes import AUDIENCES, CALLS
from tests.support.worlds import MARKUP, PRIVATE

#: The steps of signing in, and one's own password and second step. They show nothing of an
#: organization's, and tests/frontend/auth goes through them.
ACCOUNT_STEPS = {
    "/sign-in": "anyone",
    "/sign-in/provider": "anyone",
    "/sign-in/code": "anyone",
    "/sign-in/unknown": "anyone",
    "/orgs/acme/sign-in/callback": "anyone",
    "/sign-out": "anyone",
    "/invitations/unknown": "anyone",
    "/ca.pem": "anyone",
    "/account/inactive": "anyone",
    "/account/reset": "anyone",
    "/account/reset/sent": "anyone",
    "/account/reset/done": "anyone",
    "/account/reset/a-unknown": "anyone",
    "/account/confirm": "accounts",
    "/account/confirm/code": "accounts",
    "/account/password": "accounts",
    "/account/password/new": "accounts",
    "/account/two-step": "accounts",
    "/account/two-step/on": "accounts",
    "/account/two-step/off": "accounts",
    "/account/codes": "accounts",
    "/account/codes/new": "accounts",
}
#: No real organization has these, and tests/deploy/demo goes through them.
DEMO_ONLY = ["/orgs/demo/demo/remove"]
#: Only a signature opens these, and tests/approvals/holds/slack goes through them.
SIGNED = ["/orgs/acme/slack/requests"]
#: It has errors and methods of its own, and tests/frontend/scim goes through who may use it.
SCIM = "/scim/v2/acme/Users"


def patterns(of, prefix=""):
    for one in of.url_patterns:
        route = prefix + str(one.pattern).removeprefix("^" if prefix else "")
        yield from patterns(one, route) if hasattr(one, "url_patterns") else [route]


def sent_to_sign_in(answer):
    return answer.status_code == 302 and urlsplit(answer["Location"]).path == "/sign-in"


def test_every_route_is_walked(world):
    urls = [*ACCOUNT_STEPS, *DEMO_ONLY, SCIM, *SIGNED, *(call.url(world) for call in CALLS)]
    assert {resolve(urlsplit(url).path).route for url in urls} == set(patterns(get_resolver()))


def test_no_route_takes_a_method_that_is_not_walked(world):
    walked = {str(call) for call in CALLS}
    others = {
        str(other): other
        for call in CALLS
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        if str(other := replace(call, method=method, body={})) not in walked
    }
    answers = {
        name: call.send(world, "agent" if call.audience == "agents" else "owner").status_code
        for name, call in others.items()
    }
    assert {name: status for name, status in answers.items() if status != 405} == {}


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_a_route_serves_its_audience_and_nobody_else(world, call):
    answers = {who: call.send(world, who) for who in AUDIENCES["anyone"]}
    served = {
        who for who, got in answers.items() if got.status_code < 400 and not sent_to_sign_in(got)
    }
    assert served == AUDIENCES[call.audience], {who: a.status_code for who, a in answers.items()}
    for who, answer in answers.items():
        if who not in AUDIENCES["readers"]:
            assert PRIVATE not in answer.whole.replace(call.url(world), ""), who
        if answer.get("Content-Type", "").startswith("text/html") and answer.whole:
            assert MARKUP not in answer.whole, who
            assert "default-src 'none'" in answer["Content-Security-Policy"]
        if who in served:
            continue
        if call.in_api:
            assert {"error", "detail"} <= answer.json().keys()
        if who in ("nobody", "agent") or call.audience == "agents":
            assert answer.status_code == 401 if call.in_api else sent_to_sign_in(answer)
        elif who == "stranger" and call.audience != "services":
            assert answer.status_code == 404
        elif call.in_api or call.method == "GET":
            assert answer.status_code in (403, 404), who
        else:  # a form offers only the teams that one may choose
            assert answer.status_code in (400, 403, 404), who


@pytest.mark.parametrize("call", [call for call in CALLS if "$org" in call.address], ids=str)
def test_another_tenant_finds_nothing_of_ours_through_its_own_address(world, call):
    answer = call.send(world, "stranger", org="rival")
    if call.address.count("$") > 1 or "$decision" in call.body.values():
        assert answer.status_code == 404
    else:
        assert answer.status_code < 500
        ours = [PRIVATE, "/acme/", "developer@", "house", str(world.names["decision"])]
        assert [text for text in ours if text in answer.whole] == []


@pytest.mark.parametrize("url", ACCOUNT_STEPS)
def test_a_step_of_signing_in_shows_nothing_of_an_organization(world, url):
    for who in AUDIENCES["anyone"] - {"agent"}:
        answer = world.browser(who).get(url, follow=True)
        assert answer.status_code < 500
        if who not in AUDIENCES["readers"]:
            assert PRIVATE not in answer.text
        if who not in AUDIENCES[ACCOUNT_STEPS[url]]:
            assert answer.request["PATH_INFO"] == "/sign-in"
