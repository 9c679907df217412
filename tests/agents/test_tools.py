"""What agents can do besides their shell and file tools."""

import json

import pytest

from policies.engine.other_tools import is_classified
from tests.support.drive_clients import CLIENTS, FORBIDDEN


def names_in(tools):
    for tool in tools or ():
        if inner := tool.get("functionDeclarations") or tool.get("tools"):
            if "notes" not in tool.get("name", ""):
                yield from names_in(inner)
        else:
            yield tool.get("function", tool).get("name") or tool["type"]


@pytest.mark.parametrize("client", CLIENTS)
def test_every_tool_that_is_offered_is_classified(service, new_account, new_laptop, client):
    laptop = new_laptop(client, new_account(service))
    laptop.play()
    requests = map(json.loads, laptop.model.received)
    offered = {name for request in requests for name in names_in(request.get("tools"))}
    assert laptop.shell("")[0] in offered
    unknown = {name for name in offered if not is_classified(name) and "my-notes" not in name}
    assert not unknown, f"add {sorted(unknown)} to policies/engine/tools.py or other_tools.py"


@pytest.mark.parametrize("options", [[], ["--relay"]], ids=["http", "relay"])
def test_a_command_in_a_skill_is_stopped(service, new_account, new_laptop, options):
    laptop = new_laptop("claude", new_account(service)).connect(*options)
    for name, command in {"fine": "touch harmless", "ship": FORBIDDEN}.items():
        text = f"---\ndescription: {name}\n---\nIt said: !`{command}`\n"
        laptop.put(f".claude/skills/{name}/SKILL.md", text)
    stopped = laptop.play(("Skill", {"skill": "fine"}), ("Skill", {"skill": "ship"}))[2]
    assert stopped.files == {"harmless"} and "git.skip-hooks" in stopped.told
