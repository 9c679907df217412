"""A real agent drops a prompt that is blocked, and goes on with one that is warned about."""

import pytest

from tests.support.drive_clients import clients_with
from tests.support.drive_model import PROMPT
from tests.support.programs import eventually

RULES = """name: prompts
rules:
  - {{id: words, effect: {}, reason: Mind the falcon., match: {{event: prompt, content: script}}}}
"""


@pytest.fixture
def under(service, new_account, new_laptop, tmp_path):
    def laptop_under(client, effect):
        account = new_account(service)
        (rules := tmp_path / "prompts.yaml").write_text(RULES.format(effect))
        service.command("policy", "apply", str(rules), "--org", account.org, "--team", "web")
        body = {"hook_event_name": "UserPromptSubmit", "prompt": PROMPT}
        eventually(lambda: account.hook(body).json())
        return new_laptop(client, account).connect()

    return laptop_under


@pytest.mark.parametrize("client", clients_with("prompts"))
def test_a_blocked_prompt_starts_no_turn(under, client):
    laptop = under(client, "deny")
    with pytest.raises(AssertionError):  # the session has none of the turns that `play` expects
        laptop.play(laptop.shell("touch ran"))
    assert not (laptop.project / "ran").exists()
    assert PROMPT.encode() not in b"".join(laptop.model.received), laptop.output


@pytest.mark.parametrize("client", clients_with("prompts"))
def test_a_warning_lets_the_prompt_through_and_reaches_the_model(under, client):
    laptop = under(client, "warn")
    laptop.play(laptop.shell("touch ran"))
    assert (laptop.project / "ran").exists()
    assert b"Mind the falcon." in b"".join(laptop.model.received)
