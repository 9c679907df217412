"""Requests that are turned away without being judged.

To an agent an HTTP error is a yes, so before a tool the refusal is a 200 that denies.
"""

from dataclasses import dataclass

from approvals.clients import Client, sender
from approvals.clients.events import (
    POST_TOOL,
    PRE_TOOL,
    SKILL_COMMAND,
    Answer,
    Malformed,
    event_name,
)
from approvals.decision import faults, parsing
from approvals.decision.inputs import Caller
from approvals.decision.masking import Masking, unsearched
from approvals.decision.messages import plain_denial
from approvals.gate.http import bodies
from approvals.gate.http.asgi import Response
from approvals.gate.metrics import counters

_EVENT_KEYS = ("hook_event_name", "hookEventName", "hookName", "event", "agent_action_name")
_HEADERS = {401: ((b"www-authenticate", b"Bearer"),), 429: ((b"retry-after", b"1"),)}


@dataclass(frozen=True, slots=True)
class Refusal:
    status: int
    rule: str
    reason: str

    def response(self, route: Client, body: bytes, caller: Caller | None = None) -> Response:
        counters.refused(self.rule)
        fields = parsing.peek(body)
        client = sender(route, fields)
        # An agent that runs another's hooks without their headers is judged by its own hook.
        stray = self is NO_TOKEN and route.shared_route and client.drops_headers
        if stray or not _may_precede_tool(client, fields):
            if caller and (masking := withholding(caller, client, fields)):
                return Response(200, client.write(POST_TOOL, Answer(output=masking.output)))
            error = {"error": self.rule, "detail": self.reason}
            return Response(self.status, error, _HEADERS.get(self.status, ()))
        name = SKILL_COMMAND if fields.get("hook_event_name") == SKILL_COMMAND else PRE_TOOL
        return Response(200, client.write(name, plain_denial(self.rule, self.reason)))


def withholding(caller: Caller, client: Client, fields: dict[str, str]) -> Masking | None:
    """An HTTP error would leave the model a result that nobody has searched for secrets."""
    try:
        masking = unsearched(caller, client, client.read(dict(fields)))
    except Malformed:
        return None
    return masking if masking and masking.withheld else None


def _may_precede_tool(client: Client, fields: dict[str, str]) -> bool:
    """True unless the body is plainly another event: when unsure, the gate denies."""
    names = [event_name(fields[key]) for key in _EVENT_KEYS if fields.get(key)]
    return PRE_TOOL in names if names else client.implied_event(fields) in ("", PRE_TOOL)


NO_TOKEN = Refusal(
    401, "gate.token", "The hook sent no token. The developer needs to connect this agent again."
)
BAD_TOKEN = Refusal(
    401,
    "gate.token",
    "The hook's token is unknown, revoked or expired, or is not a hook token."
    " The developer needs to connect this agent again.",
)
TOO_LARGE = Refusal(
    413,
    "gate.size",
    f"The request is larger than {bodies.BODY_LIMIT >> 20} MiB or did not arrive whole."
    " Do the work in smaller pieces.",
)
TOO_SLOW = Refusal(
    413, "gate.size", "The call is too long to check before the hook times out. Split it up."
)
TOO_OFTEN = Refusal(
    429, "gate.rate", "This token has reached its rate limit. Wait a second and try again."
)
ORG_TOO_OFTEN = Refusal(
    429, "gate.rate", "The organization has reached its rate limit. Wait a second and try again."
)
TOO_BUSY = Refusal(
    429,
    "gate.busy",
    "Too many of this organization's large or costly calls are being checked at once."
    " Wait a few seconds and try again.",
)
FAULT = Refusal(500, faults.FAULT_RULE, faults.FAULT_REASON)


def malformed(why: str) -> Refusal:
    return Refusal(400, "gate.malformed", f"The hook's body is malformed: {why}.")
