"""Every hook token and team policy, in memory, so that a decision needs no query."""

import asyncio
import logging
import os
import tempfile
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

import msgspec
from django.db import InterfaceError, OperationalError, connection

from approvals.holds.overrides import Overrides, load_overrides
from policies.effective import OrgPolicy, load_org_policy
from policies.engine.rules import Policy
from policies.tenants.models import Organization, Token
from policies.tenants.tokens import PREFIXES, digest, live_tokens

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
#: The least time between two polls, however many unknown tokens ask for one.
REST_SECONDS = 0.02
#: How long a call with an unknown token waits for a poll.
WAIT_SECONDS = 1.0
#: How long a gate that has a saved policy keeps its port closed, in the hope of a newer one.
START_SECONDS = 0.5
#: After this long without a good poll, it does not wait.
STUCK_SECONDS = 10


class Identity(msgspec.Struct, frozen=True):
    token_id: UUID
    team_id: UUID
    person_id: UUID
    person: str
    service: str


class OrgSnapshot(msgspec.Struct, frozen=True):
    id: UUID
    slug: str
    revision: int
    policy: OrgPolicy
    overrides: Overrides
    #: By the digest of the token.
    identities: dict[str, Identity]


@dataclass(frozen=True, slots=True)
class Caller:
    org_id: UUID
    org: str
    team: str
    identity: Identity
    policy: Policy
    overrides: Overrides
    snapshot: OrgSnapshot
    #: The digest of its token.
    key: str


class Snapshots:
    """Follows the database from a thread, and keeps a copy on disk for when that is away."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.loaded = False
        #: Counts the changes taken up.
        self.generation = 0
        #: When the database last confirmed it, or else when this process began to ask.
        self.refreshed_at = time.time()
        self._callers: dict[str, Caller] = {}
        self._orgs: dict[UUID, OrgSnapshot] = {}
        #: The revision at which each organization was last read from the database. A saved copy
        #: has none, since it can come from before a restore.
        self._fetched: dict[UUID, int] = {}
        self._broken: dict[UUID, int] = {}
        self._next_poll: Future[None] = Future()
        self._wanted = threading.Event()
        self._stopping = False
        self._failing = False
        self._thread = threading.Thread(target=self._follow, name="snapshots", daemon=True)

    async def start(self) -> None:
        self._load_saved()
        self._thread.start()
        await self.catch_up(START_SECONDS if self.loaded else 30)

    async def stop(self) -> None:
        self._stopping = True
        self._wanted.set()
        await asyncio.to_thread(self._thread.join, 1)

    async def caller_for(self, token: str) -> Caller | None:
        key = digest(token)
        if (
            key not in self._callers
            and token.startswith(PREFIXES[Token.Kind.HOOK])
            and time.time() - self.refreshed_at < STUCK_SECONDS  # a hung poll keeps its waiters
        ):
            await self.catch_up(WAIT_SECONDS)  # it may have been made a moment ago
        return self._callers.get(key)

    def now(self, caller: Caller) -> Caller | None:
        """The caller as things stand: the same object if nothing changed, None if revoked."""
        return self._callers.get(caller.key)

    async def catch_up(self, seconds: float) -> None:
        """Wait for a poll that starts after now."""
        poll = asyncio.wrap_future(self._next_poll)
        self._wanted.set()
        await asyncio.wait([poll], timeout=seconds)

    def _follow(self) -> None:
        while not self._stopping:
            self._wanted.clear()
            poll, self._next_poll = self._next_poll, Future()
            try:
                self._refresh()
                self._failing, self.refreshed_at = False, time.time()
            except Exception as error:
                if not self._failing:
                    log.error("Serving the last policy known, as none could be read: %s", error)
                self._failing = True
                connection.close()
            poll.set_result(None)
            time.sleep(REST_SECONDS)
            self._wanted.wait(POLL_SECONDS - REST_SECONDS)
        connection.close()

    def _refresh(self) -> None:
        # The revision is read before the data, so a change made in between is fetched again.
        current = _revisions()
        for org_id in self._orgs.keys() - {row[0] for row in current}:
            self._forget(org_id)
        for org_id, slug, revision in current:
            if self._fetched.get(org_id) == revision:
                continue
            try:
                org = _fetch(org_id, slug, revision)
            except (InterfaceError, OperationalError):
                raise
            except Exception:  # one organization's bad data must not hold up the others
                if self._broken.get(org_id) != revision:
                    log.exception("The policy of %s cannot be read", slug)
                self._broken[org_id] = revision
            else:
                self._adopt(org)
                self._fetched[org_id] = revision
                self._save(org)
        self.loaded = True

    def _adopt(self, org: OrgSnapshot) -> None:
        """Revocations and freezes take hold even if one team's policy cannot be compiled."""
        previous = self._orgs.get(org.id)
        for key in previous.identities.keys() - org.identities.keys() if previous else ():
            self._callers.pop(key, None)
        self._orgs[org.id] = org
        policies = {}
        for team_id, team in org.policy.teams.items():
            try:
                policies[team_id] = org.policy.policy_for(team_id)
            except Exception:
                log.exception("The new policy of %s/%s cannot be used", org.slug, team.slug)
        for key, who in org.identities.items():
            last = self._callers[key].policy if key in self._callers else None
            if policy := policies.get(who.team_id, last):
                team = org.policy.teams[who.team_id]
                overrides = org.overrides.binding(who.team_id, who.person_id)
                self._callers[key] = Caller(
                    org.id, org.slug, team.slug, who, policy, overrides, org, key
                )
        self.generation += 1

    def _forget(self, org_id: UUID) -> None:
        self._fetched.pop(org_id, None)
        for key in self._orgs.pop(org_id).identities:
            self._callers.pop(key, None)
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

    def _load_saved(self) -> None:
        for path in self.folder.glob("*.json"):
            try:
                self._adopt(msgspec.json.decode(path.read_bytes(), type=OrgSnapshot))
                self.loaded = True
            except (OSError, msgspec.MsgspecError) as error:
                log.warning("Passing over the saved policy %s: %s", path.name, error)


def _revisions() -> list[tuple[UUID, str, int]]:
    """Building a query with the ORM holds up calls for longer than deciding one takes."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id, slug, revision FROM {Organization._meta.db_table}")
        return [(UUID(str(id)), slug, revision) for id, slug, revision in cursor.fetchall()]


def _fetch(org_id: UUID, slug: str, revision: int) -> OrgSnapshot:
    tokens = live_tokens(Token.Kind.HOOK).filter(member__organization_id=org_id)
    identities = {
        token.digest: Identity(
            token.id,
            token.service_team_id or token.member.team_id,
            token.member.user_id,
            token.member.email,
            token.name if token.service_team_id else "",
        )
        for token in tokens.select_related("member__user")
    }
    return OrgSnapshot(
        org_id, slug, revision, load_org_policy(org_id), load_overrides(org_id), identities
    )
