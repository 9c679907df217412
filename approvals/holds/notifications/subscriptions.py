"""What a channel chooses to hear of."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError

from approvals.holds.models import Channel, Topic
from audit.models import Finding

FIELDS = ("topics", "min_severity", "rules")
MOST_RULES = 100
_RULE_GLOB = re.compile(r"[\w.*?:/-]{1,200}")


def cleaned(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The given choices as they are stored."""
    chosen = dict(chosen)
    if "topics" in chosen:
        chosen["topics"] = [topic for topic in Topic.values if topic in chosen["topics"]]
        if not chosen["topics"]:
            raise ValidationError("Choose at least one topic.", code="topics")
    if "rules" in chosen:
        globs = (one.strip().lower() for one in chosen["rules"])
        chosen["rules"] = rules = list(dict.fromkeys(filter(None, globs)))
        if len(rules) > MOST_RULES or not all(map(_RULE_GLOB.fullmatch, rules)):
            problem = f"Give up to {MOST_RULES} rule ids, each by itself. Use * for any text."
            raise ValidationError({"rules": problem})
    return chosen


def subscribers(org_id: UUID, topic: str) -> list[Channel]:
    return [one for one in Channel.objects.filter(organization=org_id) if topic in one.topics]


def concerned(
    channels: Iterable[Channel], team_id: UUID | None, rules: Sequence[str] = (), severity: str = ""
) -> list[Channel]:
    """The channels that serve the team, and want one of the rules and the severity if given."""
    rank = Finding.Severity.values.index
    return [
        channel
        for channel in channels
        if channel.team_id in (None, team_id)
        and (not severity or rank(severity) >= rank(channel.min_severity))
        and (
            not (rules and channel.rules)
            or any(fnmatchcase(rule.lower(), glob) for rule in rules for glob in channel.rules)
        )
    ]
