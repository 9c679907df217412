"""What the service needs to know about an agent."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from approvals.clients.events import CONTEXT_EVENTS, Answer, Event


@dataclass(frozen=True, slots=True, eq=False)
class Client:
    name: str
    read: Callable[[dict[str, Any]], Event]
    write: Callable[[str, Answer], dict[str, Any]]
    #: How long it waits for a pre-tool answer, unless its settings say otherwise.
    timeout_seconds: int
    #: The events on which text for the model reaches it. On Stop it forces another turn.
    context_events: frozenset[str] = CONTEXT_EVENTS
    #: Whether an ask makes it stop for the developer's confirmation in every mode.
    enforces_ask: bool = False
    #: How many characters of a denial's reason reach the model. None if all of them do.
    reason_length: int | None = None
    #: Tells the event from a body's keys, for an agent that does not always name it.
    implied_event: Callable[[Container[str]], str] = lambda keys: ""
    #: A top-level key that only its bodies have, which identifies it on any route.
    marker: str | None = None
    #: Identifies its bodies by weaker signs, which count only on a `shared_route`.
    recognises: Callable[[Mapping[str, Any]], bool] | None = None
    #: Other agents run its hooks, or people copy them there, so its route gets their bodies too.
    shared_route: bool = False
    #: Every body on its route is read as its own, even one with another agent's marker.
    exclusive_route: bool = False
    #: It runs a shared route's hooks without their headers, and so without a token.
    drops_headers: bool = False
    #: Given an event and some text, a result that holds only that text and that the agent takes.
    result_of: Callable[[Event, str], Any] = lambda event, text: text

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (f"{__package__}.{self.name}:CLIENT",)
