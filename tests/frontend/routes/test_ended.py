"""No page can take the sign-in page for an answer, or fail without a word."""

import re

from tests.support.routes import CALLS

PAGES = [call for call in CALLS if "$org" in call.address and not call.in_api]
BACKGROUND = {"HX-Request": "true"}


def send(world, call, **options):
    method = getattr(world.browser("nobody"), call.method.lower())
    return method(call.url(world), call.filled(world), **options)


def test_a_background_request_without_a_sign_in_is_a_401(world):
    closed = [call for call in PAGES if call.audience != "anyone"]
    assert {send(world, call, headers=BACKGROUND).status_code for call in closed} == {401}


def test_a_form_sent_without_a_sign_in_is_said_not_to_be_saved(world):
    for call in PAGES:
        if call.audience != "anyone":
            said = "was not saved" in send(world, call, follow=True).text
            assert said == (call.method == "POST"), call


def test_every_page_can_say_that_a_request_failed_and_none_swaps_in_an_error(world):
    settings = set()
    for call in PAGES:
        if call.method == "GET" and 'id="menu"' in (page := call.send(world, "owner").whole):
            assert 'id="trouble"' in page, call
            if re.search(r" hx-(get|post)=", page):
                settings.add(re.search(r"""htmx-config"\s+content='(.*?)'""", page)[1])
    assert len(settings) == 1 and "responseHandling" not in settings.pop()
