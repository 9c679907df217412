"""Who is asking, and how. The session keeps what agents say only now and then."""

from approvals.clients.events import STOP, Event
from approvals.decision.inputs import Caller
from approvals.sessions.state import Session, fit_to_keep
from policies.engine.calls import TOKEN_TOTALS, Asker

_LONGEST_NAME = 200


def take_asker(caller: Caller, event: Event, session: Session, now: float) -> Asker:
    """Also notes in the session the model, permission mode and token totals that the event has."""
    details, who = event.details, caller.identity
    model = _name(details.get("model"), session.model)
    sent = details.get("permission_mode") or details.get("permissionMode")
    mode = _name(sent, session.permission_mode)
    if not event.subagent:  # which can have a model and a mode of its own
        session.model, session.permission_mode = model, mode
        if event.name == STOP:
            session.usage = session.usage | token_totals(details.get("usage"))
    return Asker(who.person, who.groups, caller.team, mode, model, now)


def _name(sent: object, last: str) -> str:
    if sent == last or not isinstance(sent, str):
        return last
    name = sent.strip()
    sound = 0 < len(name) <= _LONGEST_NAME and name.isprintable() and fit_to_keep(name)
    return name if sound else last


def token_totals(usage: object) -> dict[str, int]:
    """The sound numbers among those that a Stop event carries."""
    sent = usage if isinstance(usage, dict) else {}
    return {
        name: tokens
        for name in TOKEN_TOTALS
        if type(tokens := sent.get(name)) is int and 0 <= tokens < 2**53
    }
