"""A sign-in's scope: the organizations that it reaches. Outside it, a request is anonymous.

A provider is run by one organization's owners and can claim to be anyone, so a sign-in through it
reaches that organization alone, and not the account's password or second step.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth import logout
from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from policies.tenants.accounts import opened_by_password
from policies.tenants.models import Member, User

V = TypeVar("V", bound=Callable[..., Any])
#: The session key that holds the `ProviderIdentity` id of a sign-in through a provider.
IDENTITY = "provider_identity"


def through_provider(request: HttpRequest) -> bool:
    return IDENTITY in request.session


def memberships(request: HttpRequest) -> QuerySet[Member]:
    """The memberships in this sign-in's scope. Pages use it in place of `user.memberships`."""
    user = request.user
    return memberships_in_scope(user, request) if isinstance(user, User) else Member.objects.none()


def memberships_in_scope(user: User, request: HttpRequest) -> QuerySet[Member]:
    if through_provider(request):
        found = user.memberships.filter(identity__id=request.session[IDENTITY])
    else:
        found = opened_by_password(user)
    return found.select_related("organization", "user", "team").order_by("organization__slug")


def checks_scope(view: V) -> V:
    """Marks a view outside any organization that takes memberships from `memberships` alone."""
    view.checks_scope = True  # type: ignore[attr-defined]
    return view


class ScopeMiddleware(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Any, args: Any, kwargs: dict[str, Any]
    ) -> None:
        user = request.user
        if not isinstance(user, User):
            return
        reached = memberships(request)
        if through_provider(request) and not reached.exists():
            logout(request)
            return
        if getattr(view, "checks_scope", False):
            return
        if "org" in kwargs:
            here = {"organization__slug": kwargs["org"]}
            if reached.filter(**here).exists():
                return
            # A non-member gets the page's 404. A provider is not told where else someone belongs.
            allowed = not through_provider(request) and not user.memberships.filter(**here).exists()
        elif through_provider(request):
            allowed = False
        else:
            of_account = view.__module__.startswith("allauth.")
            allowed = of_account or not user.memberships.exclude(pk__in=reached).exists()
        if not allowed:
            request.user, request.auser = AnonymousUser(), _nobody


async def _nobody() -> AnonymousUser:
    return AnonymousUser()
