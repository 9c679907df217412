"""The harmless call that is always denied, by which a developer sees that an agent is guarded."""

from approvals.clients.events import Event
from approvals.connect.doctor import COMMAND, RULE
from policies.engine.verdicts import Hit, Outcome

DENIAL = Hit(
    RULE,
    Outcome.DENY,
    "This command is a test of the connection, and is always denied.",
    instead="Tell the developer that it was blocked, so Hookgate is working.",
)


def is_probe(event: Event) -> bool:
    return isinstance(event.input, dict) and event.input.get("command") == COMMAND
