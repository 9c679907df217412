"""What a relay answers when the service does not."""

from __future__ import annotations

import json
from typing import NamedTuple

from .agents import Agent
from .connection import Connection

BLOCKED = (
    "Hookgate blocked this call: the service did not answer, and this machine is set to fail"
    " closed. Try again, and tell the developer if it goes on."
)
UNCHECKED = "Hookgate did not answer, so this call was not checked."


class Exit(NamedTuple):
    code: int
    stdout: str
    stderr: str = ""


def exit_for(agent: Agent, event: str, to: Connection) -> Exit:
    """Only 0 and 2, since Gemini and Copilot take other codes for a denial.

    And 2 only before a tool: elsewhere it drops the prompt, or sends the agent back to work.
    """
    if event not in agent.guards:
        return Exit(0, '{"continue":true}' if event == "beforeSubmitPrompt" else "{}")
    if to.fail_closed:
        return Exit(2, "", BLOCKED)
    if agent.name == "cursor":
        return Exit(0, '{"permission":"allow"}')
    return Exit(0, json.dumps({"systemMessage": UNCHECKED}))
