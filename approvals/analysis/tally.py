"""One stored record as analysis reads it, and what is carried from one to the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from audit.models import Record
from policies.engine.calls import Call
from policies.engine.effects import Effects
from policies.engine.reading import read_effects
from policies.engine.rules import ActiveRule, Policy
from policies.packs.checks import is_transient

PRE_TOOL, PROMPT, STOP, END = "PreToolUse", "UserPromptSubmit", "Stop", "SessionEnd"
POST_TOOL = ("PostToolUse", "PostToolUseFailure")
#: The most entries that each list or counter of a tally keeps.
LIMIT = 200

T = TypeVar("T")


class Tally(msgspec.Struct, omit_defaults=True):
    """A session's running totals, redacted and bounded. Each list has its newest entry last."""

    counts: dict[str, int] = {}
    prompts: list[str] = []
    files: list[str] = []
    tools: dict[str, int] = {}
    #: For each rule, how many calls it denied and the latest of them.
    denials: dict[str, tuple[int, str]] = {}
    #: How many calls failed, by tool or program.
    failures: dict[str, int] = {}
    #: The latest check's command, and whether it passed.
    check: tuple[str, bool] | None = None
    usage: dict[str, int] = {}
    #: The hosts reached before any secret was read.
    hosts: list[str] = []
    #: The id of the record in which a secret was first read, and the fingerprints of secrets seen.
    secret_read_in: str = ""
    fingerprints: list[str] = []
    #: By rule: when each wording of a denied call was last tried.
    wordings: dict[str, dict[str, float]] = {}

    @classmethod
    def unpack(cls, stored: bytes) -> "Tally":
        """Decode a stored tally. An empty one, or one in another version's shape, restarts."""
        try:
            return msgspec.msgpack.decode(stored, type=cls)
        except msgspec.DecodeError:
            return cls()

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self)


def keep(items: list[T], item: T) -> None:
    if item in items:
        items.remove(item)
    items.append(item)
    del items[:-LIMIT]


def count(counts: dict[str, int], name: str) -> None:
    if name in counts or len(counts) < LIMIT:
        counts[name] = counts.get(name, 0) + 1


@dataclass
class Stored:
    """A record with its team's policy. A team that stores metadata only has no text in it."""

    record: Record
    policy: Policy
    tally: Tally

    def rule(self, rule_id: str) -> ActiveRule | None:
        return self.policy.active(rule_id, self.record.workspace)

    @property
    def ran(self) -> bool:
        return self.record.event in POST_TOOL

    @property
    def failed(self) -> bool:
        return self.record.event == POST_TOOL[1] or self.record.content.get("failed") is True

    @property
    def denied(self) -> bool:
        record = self.record
        stopped = record.event == PRE_TOOL and record.answer == "deny"
        return stopped and not is_transient(record.rule)

    @property
    def details(self) -> Mapping[str, Any]:
        details = self.record.content.get("details")
        return details if isinstance(details, dict) else {}

    @cached_property
    def call(self) -> Call:
        record, content = self.record, self.record.content
        cwd = content.get("cwd", "")
        return Call(record.tool, content.get("input"), cwd, record.workspace, record.client)

    @cached_property
    def effects(self) -> Effects:
        return read_effects(self.call)
