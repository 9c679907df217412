"""What an erasure does to sign-ins and submissions."""

from typing import Any

from allauth.account.models import EmailAddress, EmailConfirmation
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db.models import QuerySet

from audit.erasure.registry import covers, exempt
from audit.erasure.subjects import Subject
from frontend.submissions.models import Receipt
from policies.tenants.models import Member


def _sign_ins(subject: Subject, rows: QuerySet[Any]) -> None:
    """One sign-in serves all of a person's organizations, so it stays while they have another."""
    assert subject.person_id
    if Member.objects.filter(user_id=subject.person_id).exists():
        return
    theirs = []
    for session in rows.iterator(500):
        data = session.get_decoded()
        halfway = data.get("account_login") or {}
        if str(subject.person_id) in (data.get(SESSION_KEY), halfway.get("user_pk")):
            theirs.append(session.pk)
    rows.filter(pk__in=theirs).delete()


covers(Session, "", person=_sign_ins)
exempt(
    *(EmailAddress, EmailConfirmation, Authenticator, SocialAccount, SocialToken),
    why="They go with the account.",
)
exempt(Group, Permission, ContentType, SocialApp, why="They are libraries' own, and name nobody.")
exempt(Receipt, why="Its answer opens only with the request, which is not stored.")
