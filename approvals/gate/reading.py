"""From a hook's body to its event, and to a denial if it needs no judging."""

from approvals.clients import sender
from approvals.clients.events import PRE_TOOL, Event, Malformed
from approvals.gate import bodies, probing
from approvals.gate.requests import Request
from policies.engine.verdicts import Hit


def read_event(request: Request, body: bytes, workspace: str) -> Event:
    """It also puts the request's client right, if the body shows it to be another."""
    try:
        data = bodies.decode(body)
        request.client = sender(request.client, data)
        event = request.client.read(data)
    except RecursionError as error:
        raise Malformed("it is nested too deeply") from error
    event.workspace = event.workspace or workspace
    return event


def foregone(request: Request, event: Event) -> Hit | None:
    if event.name != PRE_TOOL:
        return None
    if probing.is_probe(event):
        return probing.DENIAL
    return request.caller.overrides.freeze_on(event.session)
