"""Tells a page, and whoever sent a form, that their sign-in has ended."""

from urllib.parse import parse_qs, urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

ENDED = "Your sign-in has ended."


class EndedSignInMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        target = urlsplit(response.get("Location", ""))
        if "next" not in parse_qs(target.query) or target.path != reverse("account_login"):
            return response
        # A script follows a redirect unawares, and would take the sign-in page for its answer.
        if "HX-Request" in request.headers:
            return HttpResponse(ENDED, status=401, content_type="text/plain")
        if request.method == "POST" and "org" in getattr(request.resolver_match, "kwargs", ()):
            messages.warning(request, f"{ENDED} What you sent was not saved.")
        return response
