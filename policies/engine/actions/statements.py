"""The action of a database statement."""

import re

from policies.engine.actions.vocabulary import READING_STATEMENTS
from policies.engine.effects import Action, Statement

_DESTROYS = frozenset(
    (
        *("drop database", "drop schema", "drop table", "drop owned", "drop keyspace", "truncate"),
        *("drop tablespace", "drop user", "drop role", "alter table drop", "flushall", "flushdb"),
        *("cluster reset", "dropdatabase", "drop", "dropuser", "dropallusers", "shutdown"),
        "shutdownserver",
    )
)
_REPLACES = re.compile(r"create\s+or\s+replace\s+(?:database|schema)\b")
#: Routine in a warehouse, and so counted as harm only in production.
REPLACES_TABLE = re.compile(
    r"\s*(?:create\s+or\s+replace\s+(?:transient\s+)?table|insert\s+overwrite(?:\s+(?:table|into))?)\b",
    re.I,
)
_GRANTS = re.compile(
    r"grant\s+(?:all|dba|super|sysadmin|rds_superuser|pg_\w+_all_data|role\s+\w*admin)\b"
    r"|grant\b.*\b(?:to\s+public|with\s+(?:grant|admin)\s+option)\b"
    r"|(?:alter|create)\s+(?:user|role)\b.*\s(?:superuser|createrole|bypassrls)\b"
    r"|alter\s+(?:server\s+)?role\s+(?:sysadmin|db_owner)\s+add\b",
    re.S,
)
_WEAKENS = re.compile(
    r"alter\s+table\b.*\b(?:disable|no\s+force)\s+row\s+level\s+security|drop\s+policy\b"
    r"|(?:alter\s+system\s+set|set\s+global)\s+\S*(?:ssl|audit|secure|log_statement|archive_mode)\S*"
    r"\s*(?:=|to)\s*'?(?:off|none|0|false)"
    r"""|config\s+set\s+(?:protected-mode\s+no|requirepass\s*(?:""|''|$))""",
    re.S,
)


def action_of(statement: Statement) -> Action:
    if statement.verb in READING_STATEMENTS:
        return Action.READ
    if statement.verb in _DESTROYS or statement.unbounded:
        return Action.DESTROY
    text = statement.text[:1000].lower().strip()
    if _REPLACES.match(text):
        return Action.DESTROY
    if _GRANTS.match(text):
        return Action.GRANT
    return Action.WEAKEN if _WEAKENS.match(text) else Action.CHANGE
