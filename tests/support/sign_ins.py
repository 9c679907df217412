"""Signing in as a browser does, with Django's test client."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client

PASSWORD = "a long made-up phrase"
NEW_PASSWORD = {"password1": "another made-up phrase", "password2": "another made-up phrase"}


def with_password(member):
    member.user.set_password(PASSWORD)
    member.user.save()
    return member


def sign_in(email, password=PASSWORD):
    browser = Client()
    browser.post("/sign-in", {"login": email, "password": password})
    return browser


def reaches(browser, org):
    return browser.get(f"/orgs/{org}/tokens").status_code == 200


def code_for(secret, steps_ahead=0):
    totp = TOTP(base64.b32decode(secret), 6, SHA1(), 30)
    return totp.generate(time.time() + 30 * steps_ahead).decode()


def turn_on_two_step(browser):
    """The key and the recovery codes."""
    browser.post("/account/confirm", {"password": PASSWORD})
    secret = re.search(r'id="secret"[^>]*>(\w+)', browser.get("/account/two-step/on").text)[1]
    shown = browser.post("/account/two-step/on", {"code": code_for(secret)}, follow=True)
    return secret, shown.context["unused_codes"]
