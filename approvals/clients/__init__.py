"""One module for each agent: its request in, and the answer that it obeys out."""

from typing import Any, Protocol

from approvals.clients import claude, generic, grok
from approvals.clients.events import Answer, Event


class Client(Protocol):
    NAME: str
    #: Whether it stops for the developer's confirmation in every mode.
    ENFORCES_ASK: bool
    #: How long it waits for a pre-tool answer, unless its settings say otherwise.
    TIMEOUT_SECONDS: int
    #: The events on which text for the model reaches it. On Stop it forces another turn.
    CONTEXT_EVENTS: frozenset[str]

    def read(self, body: dict[str, Any]) -> Event: ...
    def write(self, event: str, answer: Answer) -> dict[str, Any]: ...


CLIENTS: dict[str, Client] = {claude.NAME: claude, grok.NAME: grok, generic.NAME: generic}
