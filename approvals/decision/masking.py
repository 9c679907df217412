"""What became of the secrets in a result, and what the record says of that."""

from collections.abc import Mapping, Set
from enum import StrEnum
from itertools import islice
from typing import Any

import msgspec

from approvals.clients import Client
from approvals.clients.events import NOTE, Event
from approvals.decision.inputs import Caller
from audit.ingest.entries import SecretNote
from audit.redaction.redactor import NOTE_LIMIT
from policies.engine.rules import ActiveRule
from policies.packs.checks import Check

WITHHELD = (
    f"{NOTE} (rule {Check.MASK}). The tool ran, but its result could not be checked for secrets,"
    " and the policy then withholds it. Ask for less output, and tell the developer if it goes on."
)


class Cause(StrEnum):
    """Why a secret in a result was not masked."""

    RULE_OFF = "rule-off"
    DRY_RUN = "dry-run"
    CLIENT = "client"
    FAILED_CALL = "failed-call"
    FAULT = "fault"
    UNSURE = "unsure"
    IN_INPUT = "in-input"


class Masking(msgspec.Struct):
    #: What the model gets in the result's place. None leaves it the result.
    output: Any = None
    #: The kind of each sure secret, by its fingerprint.
    secrets: Mapping[str, str] = {}
    #: Other fingerprints under which the trail may note them.
    wider: Set[str] = frozenset()
    #: Why the model saw whatever it did see.
    cause: Cause = Cause.UNSURE
    #: The model got none of the result.
    withheld: bool = False


def unsearched(
    caller: Caller, client: Client, event: Event, rule: ActiveRule | None = None
) -> Masking | None:
    """A result that could not be searched follows `on_error`. A locked rule withholds it too."""
    policy = caller.policy
    if not (rule := rule or policy.active(Check.MASK, event.workspace or event.cwd)):
        return None
    closed = rule.enforced and (rule.locked or policy.settings.on_error == "deny")
    output = client.result_of(event, WITHHELD) if closed and event.replaceable else None
    return Masking(output, cause=Cause.FAULT, withheld=output is not None)


def with_notes(notes: list[SecretNote], masking: Masking | None) -> list[SecretNote]:
    """Masking reads the whole of a result, and so finds secrets in what the record cuts off."""
    if not (masking and masking.secrets):
        return notes
    noted = {note.fingerprint for note in notes if note.part == "output"}
    more = (SecretNote(kind, one, "output") for one, kind in masking.secrets.items())
    return [*notes, *islice((note for note in more if note.fingerprint not in noted), NOTE_LIMIT)]


def exposure(notes: list[SecretNote], masking: Masking | None) -> dict[str, Any] | None:
    """The payload's `masking`: which of the result's secrets the model saw, by fingerprint."""
    shown = list(dict.fromkeys(note.fingerprint for note in notes if note.part == "output"))
    if not (shown or (masking and masking.withheld)):
        return None
    masking = masking or Masking(cause=Cause.RULE_OFF)
    hidden = {*masking.secrets, *masking.wider} if masking.output is not None else set()
    hidden = set(shown) if masking.withheld else hidden
    written = {note.fingerprint for note in notes if note.part == "input"}
    seen = [one for one in shown if one not in hidden or one in written]
    said: dict[str, Any] = {"model_saw": bool(seen), "seen": seen}
    said["masked"] = [one for one in shown if one not in seen]
    if seen:
        said["cause"] = Cause.IN_INPUT if written.issuperset(seen) else masking.cause
    return said | {"withheld": True} if masking.withheld else said
