import io
import os
import re
import subprocess

import msgspec
import pytest
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.management import call_command
from django.test import Client

from audit.models import Record
from policies.tenants.accounts import forget_password
from policies.tenants.enrolment import enrol
from policies.tenants.invitations import invite
from policies.tenants.tokens import issue_sign_in_link
from tests.support.services import HOOKGATE
from tests.support.sign_ins import (
    NEW_PASSWORD,
    PASSWORD,
    code_for,
    reaches,
    sign_in,
    turn_on_two_step,
    with_password,
)


@pytest.fixture
def owner(owner):
    return with_password(owner)


def events():
    return list(Record.objects.order_by("id").values_list("event", flat=True))


def test_guesses_are_counted_for_the_account_whatever_the_host_or_address(owner):
    for number in range(5):
        browser = Client(HTTP_HOST=f"localhost:{8000 + number}", REMOTE_ADDR=f"192.0.2.{number}")
        guess = {"login": owner.email.title(), "password": "wrong"}
        assert "not correct" in browser.post("/sign-in", guess).text
    browser = Client()
    assert "Too many" in browser.post("/sign-in", {"login": owner.email, "password": PASSWORD}).text
    assert not reaches(browser, "acme")


def test_a_reset_link_names_the_public_address_and_works_once(owner, settings, mailoutbox):
    browser, before = Client(HTTP_HOST="elsewhere.example"), sign_in(owner.email)
    assert "sends no mail" in browser.post("/account/reset", {"email": owner.email}).text
    settings.HOOKGATE_SENDS_EMAIL = True
    answers = [browser.post("/account/reset", {"email": to}) for to in ("x@a.example", owner.email)]
    assert answers[0].url == answers[1].url
    (mail,) = mailoutbox
    link = re.search(r"http\S+", mail.body)[0]
    assert link.startswith(settings.HOOKGATE_URL)
    assert "Password saved" in browser.post(browser.get(link).url, NEW_PASSWORD, follow=True).text
    assert "used up" in Client().get(link).text
    assert not reaches(before, "acme")
    assert reaches(sign_in(owner.email, NEW_PASSWORD["password1"]), "acme")
    assert "member.password-reset" in events()


def test_every_way_in_asks_for_the_second_step(owner, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        secret, codes = turn_on_two_step(first := sign_in(owner.email))
    assert "member.two-step-on" in events()
    assert secret not in str(Authenticator.objects.values())
    assert codes[0] not in first.get("/account/codes").text

    browser, code = sign_in(owner.email), code_for(secret, 1)
    assert not reaches(browser, "acme")
    assert browser.post("/sign-in/code", {}).status_code == 302
    assert "Incorrect" in browser.post("/sign-in/code", {"code": "no"}).text
    browser.post("/sign-in/code", {"code": code})
    assert reaches(browser, "acme")

    for attempt, accepted in ((code, False), (codes[0], True), (codes[0], False)):
        assert browser.get(f"/sign-in/{issue_sign_in_link(owner)}").url == "/sign-in/code"
        assert not reaches(browser, "acme")
        browser.post("/sign-in/code", {"code": attempt})
        assert reaches(browser, "acme") == accepted
    signed_in = Record.objects.filter(event="member.signed-in").order_by("id")
    assert [msgspec.json.decode(one.payload.body)["after"]["steps"] for one in signed_in] == [
        ["password"],
        ["password", "totp"],
        ["link", "recovery_codes"],
    ]


def test_a_mailed_invitation_does_not_skip_the_second_step(owner, settings, mailoutbox):

    turn_on_two_step(sign_in(owner.email))
    forget_password(owner.user)
    settings.HOOKGATE_SENDS_EMAIL = True
    rival, browser = enrol("rival", "core", "rival@example.com"), Client()
    invite(owner.email, rival.team, actor=rival)
    link = re.search(r"http\S+", mailoutbox[0].body)[0]
    assert browser.post(link, NEW_PASSWORD).url == "/sign-in/code"
    assert not reaches(browser, "acme")


def test_guesses_at_the_second_step_are_counted(owner):
    secret, _ = turn_on_two_step(sign_in(owner.email))
    for _ in range(5):
        sign_in(owner.email).post("/sign-in/code", {"code": "no"})
    assert "Too many" in sign_in(owner.email).post("/sign-in/code", {"code": code_for(secret)}).text


def test_the_operator_clears_what_was_lost(owner):
    turn_on_two_step(before := sign_in(owner.email))
    resets, printed = ["--reset", "password", "--reset", "two-step"], io.StringIO()
    call_command("link", "--org", "acme", "--email", owner.email, *resets, stdout=printed)
    browser = Client()
    browser.get(printed.getvalue().strip())
    assert "Choose a password" in browser.get("/account").text
    assert not reaches(before, "acme")
    assert {"member.password-cleared", "member.two-step-off"} <= set(events())


def test_nobody_signs_up_or_is_sent_off_the_site(owner, client):
    for path in ("/accounts/signup/", "/account/signup", "/account/email", "/sign-up"):
        assert client.get(path).status_code == 404
    form = {"login": owner.email, "password": PASSWORD, "next": "https://elsewhere.example/"}
    assert client.post("/sign-in", form).url == "/"


@pytest.mark.skipif(settings.BACKEND != "postgres", reason="These are production's settings.")
def test_production_settings_pass_the_deployment_checks(tmp_path):
    variables = {
        "PATH": os.environ["PATH"],
        "HOOKGATE_DATA_DIR": str(tmp_path),
        "HOOKGATE_URL": "https://hookgate.example.com",
        "HOOKGATE_DATABASE_URL": os.environ["HOOKGATE_DATABASE_URL"],
    }
    command = [*HOOKGATE, "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr
