"""Every hook token and team policy, in memory, so that a decision needs no query."""

import asyncio
import logging
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

import msgspec
from django.conf import settings
from django.db import connection

from approvals.decision.inputs import Caller, Identity
from approvals.decision.overrides import Overrides
from approvals.fleet.proofs import RELATED, proof_of
from approvals.gate.database import Database, DatabaseAway
from approvals.holds.overrides import load_overrides
from policies.sets.compiled import OrgPolicy, compiled
from policies.sets.effective import load_org_policy
from policies.tenants.groups import groups_by_member
from policies.tenants.models import Organization, Token
from policies.tenants.tokens import live_tokens

log = logging.getLogger(__name__)

#: An organization's id, slug and revision.
Revision = tuple[UUID, str, int]


class OrgSnapshot(msgspec.Struct, frozen=True):
    id: UUID
    slug: str
    revision: int
    policy: OrgPolicy
    overrides: Overrides
    #: By the digest of the token.
    identities: dict[str, Identity]


class Snapshots:
    """Keeps a copy of each organization on disk too, for when the database is away."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.loaded = False
        #: Counts the changes taken up.
        self.generation = 0
        #: When the database last confirmed it, or else when this process began to ask.
        self.refreshed_at = time.time()
        #: By the digest of their token.
        self.callers: dict[str, Caller] = {}
        self._orgs: dict[UUID, OrgSnapshot] = {}
        #: The revision at which each organization was last read from the database. A saved copy
        #: has none, since it can come from before a restore.
        self._fetched: dict[UUID, int] = {}
        self._broken: dict[UUID, int] = {}
        self._loading: dict[UUID, asyncio.Task[None]] = {}
        #: The newest revision that a poll saw while its organization was loading.
        self._next: dict[UUID, Revision] = {}
        # Apart from the poller, as a large policy takes seconds to compile.
        self._database = Database("snapshots", lanes=2)

    async def close(self) -> None:
        for task in self._loading.values():
            task.cancel()
        await self._database.close()

    def find(self, key: str) -> Caller | None:
        """The caller with this token digest. Expiry goes by the clock, so it holds in an outage."""
        caller = self.callers.get(key)
        if caller and (end := caller.identity.expires_at) and end <= time.time():
            return None
        return caller

    def now(self, caller: Caller) -> Caller | None:
        """The caller as things stand: the same object if nothing changed, None if revoked."""
        return self.find(caller.key)

    def follow(self, revisions: list[Revision]) -> None:
        """Start to load the organizations that have changed, and forget those that are gone."""
        for org_id in self._orgs.keys() - {row[0] for row in revisions} - self._loading.keys():
            self._forget(org_id)
        for org_id, slug, revision in revisions:
            if org_id in self._loading:
                self._next[org_id] = org_id, slug, revision
            elif self._fetched.get(org_id) != revision:
                self._loading[org_id] = asyncio.create_task(self._load(org_id, slug, revision))
        self._note_if_current()

    async def settled(self, seconds: float, org_id: UUID | None = None) -> None:
        """Wait until what the polls have seen, of one organization or of all, is taken up."""
        until = time.monotonic() + seconds
        for _ in range(2):  # a load may have begun before the change, and then another follows
            if tasks := [task for id, task in self._loading.items() if org_id in (None, id)]:
                await asyncio.wait(tasks, timeout=until - time.monotonic())

    async def _load(self, org_id: UUID, slug: str, revision: int) -> None:
        def load() -> None:
            # The revision was read before the data, so a change in between is fetched again.
            self._adopt(org := _fetch(org_id, slug, revision))
            self._fetched[org_id] = revision
            self._save(org)

        try:
            await self._database.read(None, load, org_id)
        except DatabaseAway:
            return
        except Exception:  # one organization's bad data must not hold up the others
            if self._broken.get(org_id) != revision:
                log.exception("The policy of %s cannot be read", slug)
            self._broken[org_id] = revision
        finally:
            del self._loading[org_id]
            newest = self._next.pop(org_id, None)
        self._note_if_current()
        if newest and newest[2] != revision:
            self._loading[org_id] = asyncio.create_task(self._load(*newest))

    def _note_if_current(self) -> None:
        if not self._loading:
            self.loaded, self.refreshed_at = True, time.time()

    def _adopt(self, org: OrgSnapshot) -> None:
        """Revocations and freezes take hold even if one team's policy cannot be compiled."""
        previous = self._orgs.get(org.id)
        for key in previous.identities.keys() - org.identities.keys() if previous else ():
            self.callers.pop(key, None)
        self._orgs[org.id] = org
        policies = {}
        for team_id, team in org.policy.teams.items():
            try:
                source = org.policy.source_for(team_id)
                policies[team_id] = compiled(source), source
            except Exception:
                log.exception("The new policy of %s/%s cannot be used", org.slug, team.slug)
        for key, who in org.identities.items():
            last = self.callers.get(key)
            if policy := policies.get(who.team_id, last and (last.policy, last.source)):
                team = org.policy.teams[who.team_id]
                self.callers[key] = Caller(
                    *(org.id, org.slug, team.slug, who, *policy),
                    overrides=org.overrides.of(who.team_id, who.person_id),
                    secret_patterns=org.policy.secret_patterns,
                    metadata_only=team.metadata_only,
                    url=settings.HOOKGATE_URL,
                    key=key,
                    redact_personal=org.policy.redact_personal,
                )
        self.generation += 1

    def _forget(self, org_id: UUID) -> None:
        self._fetched.pop(org_id, None)
        for key in self._orgs.pop(org_id).identities:
            self.callers.pop(key, None)
        self.generation += 1
        (self.folder / f"{org_id}.json").unlink(missing_ok=True)

    def _save(self, org: OrgSnapshot) -> None:
        name = ""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=self.folder, suffix=".new")
            with os.fdopen(descriptor, "wb") as file:
                file.write(msgspec.json.encode(org))
                file.flush()
                os.fsync(descriptor)  # or a power cut could leave it empty
            Path(name).replace(self.folder / f"{org.id}.json")
        except OSError as error:
            log.error("The policy of %s could not be saved for an outage: %s", org.slug, error)
            with suppress(OSError):  # a stale copy would bring revoked tokens back
                (self.folder / f"{org.id}.json").unlink(missing_ok=True)
                Path(name).unlink()

    def load_saved(self) -> None:
        for path in self.folder.glob("*.json"):
            try:
                self._adopt(msgspec.json.decode(path.read_bytes(), type=OrgSnapshot))
                self.loaded = True
            except (OSError, msgspec.MsgspecError) as error:
                log.warning("Passing over the saved policy %s: %s", path.name, error)


def read_revisions() -> list[Revision]:
    """Building a query with the ORM holds up calls for longer than deciding one takes."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id, slug, revision FROM {Organization._meta.db_table}")
        return [(UUID(str(id)), slug, revision) for id, slug, revision in cursor.fetchall()]


def _fetch(org_id: UUID, slug: str, revision: int) -> OrgSnapshot:
    tokens = live_tokens(Token.Kind.HOOK).filter(member__organization_id=org_id)
    groups = groups_by_member(org_id)
    identities = {
        token.digest: Identity(
            token.id,
            token.service_team_id or token.member.team_id,
            token.member.user_id,
            token.member.email,
            token.name if token.service_team_id else "",
            groups.get(token.member_id, ()),
            token.expires_at.timestamp() if token.expires_at else 0,
            proof=proof_of(token),
        )
        for token in tokens.select_related("member__user", *RELATED)
    }
    return OrgSnapshot(
        org_id, slug, revision, load_org_policy(org_id), load_overrides(org_id), identities
    )
