"""Every POST, sent twice, is carried out once and answered twice alike."""

import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from tests.support.forms import form_with, forms_in
from tests.support.routes import AUDIENCES, CALLS

POSTS = [call for call in CALLS if call.method == "POST"]
WRITE = re.compile(r"INSERT|UPDATE|DELETE")


def sender(world, call):
    who = min(AUDIENCES[call.audience], key=lambda who: (who != "owner", who))
    if call.in_api:
        client, body = world.api(who), json.dumps(call.filled(world))
        options = {"content_type": "application/json", "headers": {"Idempotency-Key": "first"}}
    else:
        client, options = world.browser(who), {}
        body = forms_in(client.get("/account"))[0].fields | call.filled(world)
    return lambda: client.post(call.url(world), body, **options)


@pytest.mark.parametrize(
    "call", [call for call in POSTS if "$org" in call.address or not call.in_api], ids=str
)
def test_the_second_post_stores_nothing_and_gets_the_first_answer(world, call):
    send = sender(world, call)
    first = send()
    with CaptureQueriesContext(connection) as made:
        second = send()
    assert second.status_code == first.status_code < 400
    written = [one["sql"] for one in made if WRITE.match(one["sql"])]
    assert [sql for sql in written if '"cache"' not in sql and "django_session" not in sql] == []
    if not getattr(resolve(call.url(world)).func, "repeatable", False):
        assert (second.content, second.get("Location")) == (first.content, first.get("Location"))
        assert second.cookies.output() == first.cookies.output()


def test_every_form_carries_a_token_that_no_other_page_has(world):
    browser, seen = world.browser("owner"), []
    for call in CALLS:
        if call.method == "GET" and not call.in_api and "export" not in call.address:
            forms = forms_in(browser.get(call.url(world)))
            seen += {form.fields["csrfmiddlewaretoken"] for form in forms}
    assert len(seen) == len(set(seen)) > 30


def test_the_same_exception_asked_for_from_two_tabs_waits_once(world):
    browser, url = world.browser("developer"), f"/orgs/acme/decisions/{world.names['decision']}"
    tabs = [form_with(browser.get(f"{url}/exception"), "reason") for _ in range(3)]
    first, same, other = (
        tab.send(browser, reason="Why.", hours=hours)["Location"]
        for tab, hours in zip(tabs, (1, 1, 24), strict=True)
    )
    assert first == same != other
