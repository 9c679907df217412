"""What `decide` is given: who asks, what they ask, and what is remembered of their session."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

import msgspec

from approvals.clients import Client
from approvals.clients.events import Event
from approvals.decision.overrides import Overrides
from audit.redaction.redactor import Redactor
from policies.engine.effects import Effects
from policies.engine.history import Context
from policies.engine.rules import Policy
from policies.sets.compiled import PolicySource


class Proof(msgspec.Struct, frozen=True, omit_defaults=True):
    """How an identity was established. It is a record's `identity`."""

    method: str
    #: The enrol key, or the trust rule.
    by: str = ""
    #: A CI job's subject, and the id of its run.
    subject: str = ""
    run: str = ""


class Identity(msgspec.Struct, frozen=True):
    token_id: UUID
    team_id: UUID
    person_id: UUID
    person: str
    #: The name of a service account, which `person` is too, or of a token that `person` made.
    service: str
    groups: tuple[str, ...] = ()
    #: When the token stops working, in seconds since 1970. Zero is never.
    expires_at: float = 0
    proof: Proof | None = None


class Caller(msgspec.Struct, frozen=True):
    """One hook token's part of the gate's snapshot."""

    org_id: UUID
    org: str
    team: str
    identity: Identity
    policy: Policy
    source: PolicySource
    overrides: Overrides = Overrides()
    secret_patterns: tuple[str, ...] = ()
    metadata_only: bool = False
    #: The service's public address, for links to records.
    url: str = ""
    #: The digest of the token.
    key: str = ""
    redact_personal: tuple[str, ...] = ()
    #: Its calls are made up or replayed, so the trail's marks count as what they stand for.
    simulated: bool = False

    def redactor(self) -> Redactor:
        return Redactor(_text_of(self.org_id.int), self.secret_patterns, self.redact_personal)


@lru_cache(maxsize=4096)
def _text_of(id: int) -> str:
    return str(UUID(int=id))


class Hook(msgspec.Struct):
    """One event, and what its request said besides."""

    event: Event
    client: Client
    #: The id of its record.
    id: UUID
    #: The developer's machine, if the request names it.
    host: str = ""
    #: The size of the request's body, in bytes.
    size: int = 0
    #: The call's effects, from a caller that decides it several times and has read them already.
    effects: Effects | None = None
    #: What the header `Hookgate-Context` said, with no secret in it.
    context: Context | None = None
    #: Why parts of that header were left out. These hold none of its text.
    context_faults: tuple[str, ...] = ()
    #: With a prompt: what to tell the developer, if the machine's hooks are out of date.
    outdated: str = ""


class WorkerResult(NamedTuple):
    """A summary, a session's marks or an MCP server's recovery, as the worker posted it."""

    at: float
    expires_at: float
    #: The key of the session that it comes from, if any.
    source: str
    text: str


class State(msgspec.Struct):
    #: What `state_keys` gives: the session's key, and that of MCP servers' health.
    keys: tuple[str, str]
    #: The packed values under those keys. A new session has none.
    stored: Mapping[str, bytes] = {}
    results: Mapping[str, WorkerResult] = {}
    #: The store could not be reached, so rules that need it stand aside.
    away: bool = False
