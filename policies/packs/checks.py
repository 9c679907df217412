"""The registry of the built-in rules that code decides. Their packs mark them `check: true`."""

from enum import StrEnum


class Check(StrEnum):
    # These answer in the same call: see the table in `approvals.decision.checks.table`.
    FIRST_EDIT = "facts.first-edit"
    DESTRUCTIVE = "facts.destructive"
    MCP_HEALTH = "mcp.health"
    COMPACT = "context.compact"
    LOOP = "context.loop"
    SCOPE = "context.scope"
    DEBUG_OUTPUT = "quality.debug-output"
    UNCHECKED_EDITS = "quality.unchecked-edits"
    COMMIT_QUALITY = "git.commit-quality"
    MEMORY_RESTORE = "memory.restore"
    MASK = "secrets.mask"
    # These read stored records: see the table in `approvals.analysis.pipeline`.
    SECRET = "analysis.secret"
    INJECTION = "analysis.injection"
    EXFILTRATION = "analysis.exfiltration"
    PROBING = "analysis.probing"
    PRIVILEGE = "analysis.privilege"
    DENIED_BUT_RAN = "analysis.denied-but-ran"
    RAN_UNASKED = "analysis.ran-unasked"
    UNKNOWN_SHAPE = "analysis.unknown-shape"
    MEMORY_SAVE = "memory.save"
    SESSION_REVIEW = "session.review"
    SESSION_USAGE = "session.usage"


CHECKS = frozenset(Check)
_TRANSIENT = (Check.FIRST_EDIT, Check.DESTRUCTIVE, Check.MCP_HEALTH, "gate.")


def is_transient(rule_id: str) -> bool:
    """Whether a denial by this rule says to try again, so that a retry is no sign of probing."""
    return rule_id.startswith(_TRANSIENT)
