"""Answers a repeated POST as the first was answered.

Django masks the CSRF token anew for each page, so a form's token and fields tell a double tap or a
reload from a second, deliberate use. The API's callers say so with `Idempotency-Key`.
"""

import json
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import render
from django.utils import timezone

from frontend.submissions.models import Receipt
from frontend.submissions.receipts import Answer, Submission
from policies.tenants.models import Token
from policies.tenants.tokens import digest, live_tokens

log = logging.getLogger(__name__)

V = TypeVar("V", bound=Callable[..., Any])
#: How long a browser that missed the answer to its sign-in can still collect the session.
SIGN_IN_LIFE = timedelta(minutes=1)
#: A page can be reloaded for as long as its sign-in lasts.
PAGE_LIFE = timedelta(seconds=settings.SESSION_COOKIE_AGE)
#: A script may send its CSRF cookie as the token. That names no page, so only time can tell.
TAP_LIFE = timedelta(seconds=5)
_CLAIMED = "hookgate.submission"
_DONE = "This was done already, and has not been done again."
_UNFINISHED = "This was sent already, and has not finished. Check whether it took effect."


def repeatable(view: V) -> V:
    """Marks a view whose POST changes nothing, and should be answered afresh each time."""
    view.repeatable = True  # type: ignore[attr-defined]
    return view


class OnceMiddleware:
    """It goes outside the session, CSRF and message middleware, whose cookies it repeats."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._get_response(request)
        if submission := request.META.pop(_CLAIMED, None):
            try:
                if _succeeded(response):
                    submission.finish(_answer(request, response))
                else:
                    submission.release()
            except DatabaseError as error:  # the answer is true all the same, and may hold a secret
                log.error("The answer to a POST could not be kept (%s).", type(error).__name__)
        # These come last, as the session's middleware deletes a cookie that it found to be dead.
        for cookie in getattr(response, "first_cookies", ()):
            response.cookies.load(cookie)
        return response

    def process_view(
        self, request: HttpRequest, view: Any, args: Any, kwargs: Any
    ) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "repeatable", False):
            return None
        if (submission := _api_call(request) if _in_api(request) else _form(request)) is None:
            return None
        if (earlier := submission.claim()) is None:
            request.META[_CLAIMED] = submission
            return None
        if answer := submission.answer_in(earlier):
            return _repeated(request, answer, earlier)
        return _without_answer(request, earlier.done)


def _in_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def _form(request: HttpRequest) -> Submission | None:
    token = request.POST.get("csrfmiddlewaretoken")
    # What htmx posts is a preview or sets a switch, and a reload does not send it again.
    if not token or "HX-Request" in request.headers:
        return None
    content = json.dumps([request.get_full_path(), *request.POST.lists()])
    return Submission(token, content, PAGE_LIFE if len(token) == CSRF_TOKEN_LENGTH else TAP_LIFE)


def _api_call(request: HttpRequest) -> Submission | None:
    key = request.headers.get("Idempotency-Key")
    secret = request.headers.get("Authorization", "").partition(" ")[2].strip()
    if not key or not live_tokens(Token.Kind.API).filter(digest=digest(secret)).exists():
        return None
    content = json.dumps([secret, key, request.get_full_path(), request.body.decode("latin-1")])
    return Submission(content, content, PAGE_LIFE)


def _succeeded(response: HttpResponse) -> bool:
    # allauth shows a form's errors with a 200.
    form = (getattr(response, "context_data", None) or {}).get("form")
    return response.status_code < 400 and not getattr(form, "errors", None)


def _answer(request: HttpRequest, response: HttpResponse) -> Answer:
    def before_and_after(name: str) -> tuple[str, str]:
        before = request.COOKIES.get(name, "")
        return before, response.cookies[name].value if name in response.cookies else before

    old_session, session = before_and_after(settings.SESSION_COOKIE_NAME)
    return Answer(
        status=response.status_code,
        headers=dict(response.items()),
        body=response.content,
        cookies=[cookie.OutputString() for cookie in response.cookies.values()],
        user=str(request.user.pk or ""),
        browser=before_and_after(settings.CSRF_COOKIE_NAME),
        new_session=session if session != old_session else "",
    )


def _repeated(request: HttpRequest, answer: Answer, receipt: Receipt) -> HttpResponse | None:
    """The first answer, if this is still whom it was for. Anyone else goes on to the view."""
    if not _in_api(request):
        if request.COOKIES.get(settings.CSRF_COOKIE_NAME, "") not in answer.browser:
            return None
        if answer.new_session not in ("", request.COOKIES.get(settings.SESSION_COOKIE_NAME)):
            fresh = timezone.now() - receipt.at < SIGN_IN_LIFE
            if not (fresh and request.session.exists(answer.new_session)):
                return None
        elif str(request.user.pk or "") != answer.user:
            return None
    if target := answer.headers.get("Location"):
        response: HttpResponse = HttpResponseRedirect(target, status=answer.status)
    else:
        response = HttpResponse(answer.body, status=answer.status, headers=answer.headers)
    response.first_cookies = answer.cookies  # type: ignore[attr-defined]
    return response


def _without_answer(request: HttpRequest, done: bool) -> HttpResponse:
    detail = _DONE if done else _UNFINISHED
    if _in_api(request):
        return JsonResponse({"error": "conflict", "detail": detail}, status=409)
    context = {"done": done, "detail": detail}
    return render(request, "layout/sent_already.html", context, status=200 if done else 409)
