"""An owner's erasure of a person or of one record's text: ordered at once, done in steps."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from audit import cursors
from audit.changes import record_change
from audit.erasure import records, storage
from audit.erasure.registry import ELSEWHERE, TABLES
from audit.erasure.subjects import Subject, address_key, subject_of
from audit.ingest.entries import new_id
from audit.integrity import checkpoints
from audit.models import Chain, Cursor, Erasure, Record, TrailSettings
from audit.support.encryption import seal
from policies.tenants.access import records_for, reloaded, require
from policies.tenants.directory.people import former_addresses
from policies.tenants.membership import remove_member
from policies.tenants.models import (
    DirectoryUser,
    FormerMember,
    Member,
    Organization,
    Removal,
    Role,
    User,
)

log = logging.getLogger(__name__)

#: How long a request works on an erasure before it leaves the rest to a worker.
SECONDS = 20
#: How long others keep off an erasure after a step has begun.
LEASE = timedelta(seconds=30)
OUT_OF_REACH = (
    "Backups and exports that were made before now.",
    "What a SIEM, the feed's readers, chat channels and mailboxes already have.",
    "The service's logs, and journal files that a gate still has open or that were rejected.",
    "The database's own archives, replicas and disk snapshots.",
    "Other organizations. An account stays while another one knows it.",
    "Names other than the address in other people's calls, and calls saved as a policy's tests.",
)


def erasures_for(member: Member) -> QuerySet[Erasure]:
    require(member, Role.OWNER)
    return Erasure.objects.filter(org_id=member.organization_id)


def former_people(member: Member) -> QuerySet[User]:
    """Those who have left and are not erased."""
    require(member, Role.OWNER)
    org = member.organization
    left = Q(id__in=org.removals.values("user_id")) | Q(id__in=org.former_members.values("user_id"))
    users = User.objects.filter(left).exclude(id__in=org.members.values("user_id"))
    return users.exclude(id__in=erasures_for(member).values("id"))


def person_named(id: UUID, actor: Member) -> User:
    """By the id of a membership, present or past, or of the account. It can be a stand-in."""
    require(actor, Role.OWNER)
    org = actor.organization
    if org.service_accounts.filter(member__user_id=id).exists():
        raise Http404  # it would go on working, with every later record erased
    for rows in (org.members, org.former_members):
        if found := rows.filter(Q(id=id) | Q(user_id=id)).first():
            return found.user
    if erasure := erasures_for(actor).filter(person_id=id, returned_at=None).first():
        return User.objects.get(id=erasure.id)
    on_the_trail = Record.objects.filter(org_id=org.id, person_id=id)
    if org.removals.filter(user_id=id).exists() or on_the_trail.exists():
        return get_object_or_404(User, id=id)
    raise Http404


def earlier_erasure(user: User, actor: Member) -> Erasure | None:
    theirs = Q(id=user.id) | Q(person_id=user.id, returned_at=None)
    return erasures_for(actor).filter(theirs).first()


def record_named(id: UUID, kind: str, actor: Member) -> Record:
    require(actor, Role.OWNER)
    return get_object_or_404(records_for(actor), id=id, kind=kind)


def why_not(target: User | Record, actor: Member) -> str:
    if TrailSettings.objects.filter(org_id=actor.organization_id, legal_hold=True).exists():
        return "The organization is under a legal hold, so nothing can be erased."
    if isinstance(target, User):
        return "You cannot erase yourself. Ask another owner." if target == actor.user else ""
    is_proof = target.kind == Record.Kind.CHANGE and target.event in Erasure.EVENTS
    return "The record of an erasure cannot be erased." if is_proof else ""


@transaction.atomic
def order_for_person(id: UUID, *, actor: Member) -> Erasure:
    """Remove the person if they are a member, and begin. A repeat gives the first erasure."""
    actor = _locked(actor)
    user = person_named(id, actor)
    _refuse(user, actor)
    if earlier := earlier_erasure(user, actor):
        return earlier
    if member := actor.organization.members.filter(user=user).first():
        remove_member(member, actor=actor)
    former = former_addresses(user, actor.organization)
    subject = Subject(actor.organization_id, new_id(), user.id, user.email, former=former)
    stand_in = User(id=subject.id, email=subject.pseudonym, is_active=False)
    stand_in.set_unusable_password()
    stand_in.save()
    # The id tells a SIEM whose records to erase in its turn.
    return _begin(subject, actor, "person.erased", subject.pseudonym, person_id=user.id)


@transaction.atomic
def order_for_record(id: UUID, kind: str, *, actor: Member) -> Erasure:
    actor = _locked(actor)
    record = record_named(id, kind, actor)
    _refuse(record, actor)
    if earlier := erasures_for(actor).filter(record_id=id).first():
        return earlier
    subject = Subject(record.org_id, new_id(), record_id=id)
    related: list[object] = [id]
    if kind == Record.Kind.HOOK:
        subject = msgspec.structs.replace(
            subject, owner_id=record.person_id, session=record.session
        )
        related += filter(None, [record.content.get("approval", {}).get("id")])
    for table in TABLES.values():
        related += table.related(subject, table.rows(subject)) if table.related else ()
    subject = msgspec.structs.replace(subject, related=tuple(map(str, related)))
    return _begin(subject, actor, "record.erased", f"record {record.seq}", record=id)


def _locked(actor: Member) -> Member:
    actor.organization.lock()
    actor = reloaded(actor)
    require(actor, Role.OWNER)
    _held(actor.organization_id)
    return actor


def _held(org_id: UUID) -> bool:
    """Its lock keeps out retention, other erasures and a new legal hold."""
    return TrailSettings.objects.select_for_update().get_or_create(org_id=org_id)[0].legal_hold


def _refuse(target: User | Record, actor: Member) -> None:
    if why := why_not(target, actor):
        raise ValidationError(why)


def _begin(subject: Subject, actor: Member, event: str, what: str, **facts: UUID) -> Erasure:
    record_change(subject.org_id, actor, event, what, after={"erasure": subject.id, **facts})
    # The chain is locked now. What comes after this place is erased as it arrives.
    Chain.objects.filter(org_id=subject.org_id).update(has_erasures=True)
    now = timezone.now()
    return Erasure.objects.create(
        id=subject.id,
        org_id=subject.org_id,
        person_id=subject.person_id,
        record_id=subject.record_id,
        address_key=subject.address and address_key(subject.org_id, subject.address),
        sealed_subject=seal(msgspec.json.encode(subject).decode()),
        through=Chain.objects.get(org_id=subject.org_id).seq,
        started_at=now,
        due_at=now + LEASE,
    )


def carry_out(erasure: Erasure) -> Erasure:
    """Work on it for as long as a request can wait. Its `state` says whether that was enough."""
    deadline = time.monotonic() + SECONDS
    try:
        while time.monotonic() < deadline and step(erasure.id):
            pass
    except Exception as error:  # it is ordered and on the trail, so the answer must say so
        log.error("%s is left to a worker after %s", erasure, type(error).__name__)
    Erasure.objects.filter(id=erasure.id).update(due_at=timezone.now())
    erasure.refresh_from_db()
    return erasure


def due() -> dict[UUID, UUID]:
    waiting = Erasure.objects.filter(finished_at=None, due_at__lte=timezone.now())
    return dict(waiting.values_list("id", "org_id"))


def step(id: UUID) -> bool:
    """Take the next step. True if another can follow at once. A legal hold suspends it."""
    running = Erasure.objects.filter(id=id, finished_at=None)
    if not (running.update(due_at=timezone.now() + LEASE) and (erasure := running.first())):
        return False
    if not erasure.sealed_subject:
        return _finish(running)
    subject = subject_of(erasure)
    if erasure.seq >= erasure.through and not erasure.tables:
        _await_readers(erasure.org_id)
    with transaction.atomic():
        organization = Organization.objects.get(id=erasure.org_id)
        organization.lock()
        if _held(erasure.org_id):
            return False
        erasure.refresh_from_db()
        on_the_trail = erasure.seq < erasure.through
        label = next((label for label in TABLES if label not in erasure.tables), None)
        if on_the_trail:
            seq, count = records.erase_some(subject, erasure.seq, erasure.through)
            running.update(seq=seq, records=F("records") + count)
        elif label:
            TABLES[label].erase(subject)
            running.update(tables=[*erasure.tables, label])
        else:
            organization.announce_change()
            _forget_account(subject)
    if on_the_trail:
        cursors.make_way(seq < erasure.through)
    elif not label:
        for erase in ELSEWHERE:
            erase(subject)
        running.update(sealed_subject="")
    return True


def _await_readers(org_id: UUID) -> None:
    """A worker that read records before they were erased must store its results first."""
    for pk in Cursor.objects.filter(org_id=org_id).values_list("pk", flat=True):
        with transaction.atomic():
            list(Cursor.objects.select_for_update().filter(pk=pk))


def _forget_account(subject: Subject) -> None:
    """Another organization that knows the account, even as a leaver's, still needs it."""
    if subject.person_id is None:
        return
    user = User.objects.select_for_update().filter(pk=subject.person_id).first()
    if user is None or Record.objects.filter(person_id=user.id).exists():
        return
    if not any(
        model.objects.filter(user=user).exists()
        for model in (Member, Removal, FormerMember, DirectoryUser)
    ):
        user.delete()


def _finish(running: QuerySet[Erasure]) -> bool:
    if storage.compact():
        for erasure in running:
            # It also notes the signing key, by which the markers verify after the key changes.
            with suppress(checkpoints.Broken):
                checkpoints.advance(erasure.org_id)
        running.update(finished_at=timezone.now())
    return False
