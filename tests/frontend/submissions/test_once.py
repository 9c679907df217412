import copy
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import F
from django.test import Client

from audit.support.encryption import CannotUnseal, unseal
from frontend.submissions import receipts, tasks
from frontend.submissions.models import Receipt
from policies.tenants.invitations import invitation_at, invite
from policies.tenants.tokens import issue_token, revoke_token
from tests.support.forms import form_with
from tests.support.sign_ins import NEW_PASSWORD, PASSWORD, reaches, with_password

TOKENS = "/orgs/acme/tokens"


@pytest.fixture
def browser(owner):
    (browser := Client(enforce_csrf_checks=True)).force_login(owner.user)
    return browser


def twin(browser):
    """The browser as it is now, before it has seen the next answer."""
    other = Client(enforce_csrf_checks=True)
    other.cookies = copy.deepcopy(browser.cookies)
    return other


def secret_in(answer):
    return re.search(r'id="secret"[^>]*>\s*([^<\s]+)', answer.text)[1]


def age(**by):
    Receipt.objects.update(
        at=F("at") - timedelta(**by), expires_at=F("expires_at") - timedelta(**by)
    )


def made(owner):
    return owner.tokens.filter(name="laptop").count()


def test_posts_that_arrive_together_make_one_token(transactional_db, owner, browser):
    form, ready = form_with(browser.get(TOKENS), "kind"), threading.Barrier(4)

    def tap(one):
        ready.wait()
        try:
            return secret_in(form.send(one, name="laptop"))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        secrets = set(pool.map(tap, [twin(browser) for _ in range(4)]))
    assert len(secrets) == made(owner) == 1


def test_the_same_words_on_a_new_page_are_a_new_request(owner, browser):
    for _ in range(2):
        form_with(browser.get(TOKENS), "kind").send(browser, name="laptop")
    assert made(owner) == 2


def test_on_off_and_on_from_one_page_are_three_changes(owner, browser):
    token = form_with(browser.get(TOKENS), "kind").fields["csrfmiddlewaretoken"]
    for mode in ("true", "false", "true"):
        data = {"csrfmiddlewaretoken": token, "teams": owner.team.slug, "dry_run": mode}
        browser.post("/orgs/acme/teams", data)
        owner.team.refresh_from_db()
        assert owner.team.dry_run == (mode == "true")


def test_a_script_that_sends_its_cookie_can_do_the_same_again_later(owner, browser):
    form = form_with(browser.get(TOKENS), "kind")
    form.fields["csrfmiddlewaretoken"] = browser.cookies["csrftoken"].value
    for _ in range(2):
        form.send(browser, name="laptop")
        age(minutes=1)
    assert made(owner) == 2


def test_a_reload_keeps_the_link_alive_and_it_is_stored_only_sealed(browser):
    form = form_with(browser.get("/orgs/acme/people/invitations"), "email")
    link, again = (secret_in(form.send(browser, email="new@example.com")) for _ in range(2))
    secret = link.rpartition("/")[2]
    assert link == again
    assert secret not in str(
        [*Receipt.objects.values(), *map(Session.get_decoded, Session.objects.all())]
    )
    with pytest.raises(CannotUnseal):  # the service's own key is not enough
        unseal(Receipt.objects.get().sealed_answer)

    age(hours=5)
    tasks.expire()
    assert Receipt.objects.get().sealed_answer == ""
    late = form.send(browser, email="new@example.com")
    assert "Done already" in late.text
    assert secret not in late.text
    assert invitation_at(secret)
    age(days=15)
    tasks.expire()
    assert not Receipt.objects.exists()


def test_a_secret_is_not_shown_again_once_its_sign_in_has_ended(browser):
    form = form_with(browser.get(TOKENS), "kind")
    form.send(browser, name="laptop")
    Session.objects.all().delete()
    assert form.send(browser, name="laptop")["Location"].startswith("/sign-in")


def test_a_post_that_never_finished_is_neither_done_again_nor_called_done(
    owner, browser, monkeypatch
):
    form = form_with(browser.get(TOKENS), "kind")
    form.send(browser, name="laptop")
    Receipt.objects.update(done=False, sealed_answer="")
    monkeypatch.setattr(receipts, "WAIT_SECONDS", 0)
    answer = form.send(browser, name="laptop")
    assert (answer.status_code, made(owner)) == (409, 1)
    assert "has not finished" in answer.text


@pytest.mark.parametrize("saw_the_first_answer", [True, False])
def test_joining_twice_signs_in(owner, saw_the_first_answer):
    link = urlsplit(invite("new@example.com", owner.team, actor=owner)[1]).path
    form = form_with((first := Client(enforce_csrf_checks=True)).get(link), "password1")
    second = first if saw_the_first_answer else twin(first)
    for one in (first, second):
        assert form.send(one, **NEW_PASSWORD)["Location"] == "/orgs/acme"
    assert reaches(second, "acme")
    assert form.send(Client(enforce_csrf_checks=True), **NEW_PASSWORD).status_code == 403


def test_a_repeated_sign_in_hands_its_session_over_only_briefly(owner):
    with_password(owner)
    form = form_with((first := Client(enforce_csrf_checks=True)).get("/sign-in"), "password")
    late = twin(first)
    form.send(first, login=owner.email, password=PASSWORD)
    age(minutes=2)
    form.send(late, login=owner.email, password=PASSWORD)
    assert late.cookies["sessionid"].value != first.cookies["sessionid"].value


def test_every_wrong_password_counts(owner):
    form = form_with((browser := Client()).get("/sign-in"), "password")
    answers = [form.send(browser, login=owner.email, password="wrong") for _ in range(7)]
    assert "Too many" in answers[-1].text


def test_an_idempotency_key_holds_for_its_own_live_token(owner, client):
    token, secret = issue_token(owner, "api", "script", actor=owner)

    def post(**headers):
        headers = {"Authorization": f"Bearer {secret}"} | headers
        body = {"name": "laptop", "kind": "hook"}
        return client.post(f"/api/v1{TOKENS}", body, "application/json", headers=headers)

    key = {"Idempotency-Key": "one"}
    assert post(**key).json() == post(**key).json() != post().json()
    assert made(owner) == 2
    age(hours=1)
    assert post(**key).json()["error"] == "conflict"
    revoke_token(token, actor=owner)
    assert post(**key).status_code == 401
