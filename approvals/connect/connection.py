"""The service's address, the token and the choices that an agent's hooks are made from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from urllib.parse import urlsplit

from .agents import Agent

TOKEN_VARIABLE = "HOOKGATE_TOKEN"


@dataclass(frozen=True)
class Connection:
    url: str
    #: The token is empty in managed settings, which name its variable instead.
    token: str = ""
    #: The file of a certificate authority to trust, if the system's own are not enough.
    ca: str = ""
    fail_closed: bool = False
    #: The longest that the service holds a call for a person.
    hold_seconds: float = 120
    #: This machine's name.
    host: str = ""
    #: Why the agent's own http hooks would not reach the service. Empty if they would.
    relay_because: str = ""
    #: Where the agent's token and relay are installed. If empty, the relay is written inline.
    folder: str = ""
    windows: bool = False

    @property
    def hostname(self) -> str:
        return urlsplit(self.url).hostname or ""

    def timeout(self, agent: Agent, event: str) -> int:
        """Seconds until the agent gives up on the hook, which before a tool means yes."""
        if event in agent.guards:
            return agent.fixed_timeout or math.ceil(self.hold_seconds) + 30
        if event.lower() == "sessionend":
            return 3
        return 30 if "tool" in event.lower() else 15

    def relay_timeout(self, agent: Agent, event: str) -> int:
        """Seconds until a relay gives up. It must beat the agent, to fail as the team chose."""
        timeout = self.timeout(agent, event)
        return timeout - min(timeout // 3, 5)
