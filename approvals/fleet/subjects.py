"""Patterns for the subject of a CI job's OIDC token."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

#: Anyone can get tokens from these, and choose what follows the first claim in their subjects.
SHARED_ISSUERS = ("token.actions.githubusercontent.com", "gitlab.com")
_PATHS = ("repo", "project_path")
_OWNERS = (*_PATHS, "repository_owner", "repository_owner_id", "repository_id", "project_id")
#: A claim and one whole name after it. GitHub can follow a name with `@` and its id.
_ANCHOR = re.compile(r"([^:/*]+)[:/][^:/@*]+(?:[:/@]|\Z)")


def check_pattern(issuer: str, pattern: str) -> None:
    """Refuse a pattern that a stranger's repository could fit."""
    anchor = _ANCHOR.match(pattern)
    if urlsplit(issuer).hostname in SHARED_ISSUERS:
        narrow = bool(anchor and anchor[1] in _OWNERS)
    else:
        narrow = bool(anchor) or "*" not in pattern
    if not narrow:
        problem = (
            "Other people's repositories could fit this. Start with your owner or group in full,"
            " as in repo:acme/* or project_path:acme/*."
        )
        raise ValidationError({"subject": problem})


def fits(subject: str, pattern: str) -> bool:
    literal = re.sub(r"[?\[]", r"[\g<0>]", _folded(pattern))
    return fnmatchcase(_folded(subject), literal)


def overlap(one: str, other: str) -> bool:
    """Whether some subject could fit both patterns. Letter case is ignored, to be safe."""
    first, second = one.lower().split("*"), other.lower().split("*")
    if len(first) == 1 or len(second) == 1:
        return fits(one.lower(), other.lower()) or fits(other.lower(), one.lower())
    starts = first[0].startswith(second[0]) or second[0].startswith(first[0])
    return starts and (first[-1].endswith(second[-1]) or second[-1].endswith(first[-1]))


def precedence(pattern: str) -> tuple[int, int]:
    """Greater for the pattern that spells out more."""
    return len(pattern.replace("*", "")), -pattern.count("*")


def _folded(text: str) -> str:
    """Letter case does not tell repositories apart, as it does branches."""
    parts = text.split(":", 2)
    if parts[0] in _PATHS:
        parts[1:2] = map(str.lower, parts[1:2])
    return ":".join(parts)
