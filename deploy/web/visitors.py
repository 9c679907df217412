"""Whose request for a page or the API this is. That decides its queue, and grants it nothing."""

import asyncio
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error, connection
from django.http import parse_cookie

from approvals.sessions.state import put
from policies.tenants.models import Member, Scope, Token
from policies.tenants.tokens import digest, live_tokens

REMEMBERED, REMEMBERED_SECONDS = 10_000, 60
LOOKUP_SECONDS = 3


class Visitor(NamedTuple):
    person_id: UUID | None = None
    org_id: UUID | None = None
    may_upload: bool = False


ANONYMOUS = Visitor()


class Visitors:
    def __init__(self) -> None:
        self._known: dict[str, tuple[Visitor, float]] = {}
        # One thread, so that no number of made-up tokens takes more than one connection.
        self._thread = ThreadPoolExecutor(1, "visitors")

    async def identify(self, headers: Mapping[bytes, bytes]) -> Visitor:
        token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")[2].strip()
        cookies = parse_cookie(headers.get(b"cookie", b"").decode("latin-1"))
        session = cookies.get(settings.SESSION_COOKIE_NAME, "")
        if not (token or session):
            return ANONYMOUS
        key = digest(f"token {token}" if token else f"session {session}")
        visitor, until = self._known.get(key, (ANONYMOUS, 0))
        if until < time.monotonic():
            with suppress(TimeoutError):
                found = asyncio.wrap_future(self._thread.submit(_look_up, token, session))
                visitor = await asyncio.wait_for(found, LOOKUP_SECONDS)
            if visitor is not ANONYMOUS:
                put(self._known, key, (visitor, time.monotonic() + REMEMBERED_SECONDS), REMEMBERED)
        return visitor


def _look_up(token: str, session: str) -> Visitor:
    try:
        with suppress(Error, ValueError):
            if token:
                live = live_tokens(Token.Kind.API) | live_tokens(Token.Kind.HOOK)
                for one in live.filter(digest=digest(token)).select_related("member__account"):
                    member = one.member
                    return Visitor(member.user_id, member.organization_id, _uses_the_api(one))
            elif user_id := SessionStore(session).get(SESSION_KEY):
                for member in Member.objects.filter(user_id=user_id).order_by("id")[:1]:
                    return Visitor(member.user_id, member.organization_id, may_upload=True)
        return ANONYMOUS
    finally:
        connection.close()


def _uses_the_api(token: Token) -> bool:
    """The token of an account with `hooks` is a hook token, whatever other scopes it has."""
    if token.member.is_service:
        return bool(set(token.member.account.scopes) - {Scope.HOOKS})
    return token.kind == Token.Kind.API
