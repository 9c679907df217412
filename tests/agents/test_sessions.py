import pytest

from tests.support.drive_clients import clients_with
from tests.support.programs import eventually


# Grok Build drops whatever is said at a session's start or with a prompt.
@pytest.mark.parametrize(
    "client", [one for one in clients_with("going on", "session end") if one != "grok"]
)
def test_the_next_session_is_reminded_of_the_last(service, new_account, new_laptop, client):
    account = new_account(service)
    laptop = new_laptop(client, account).connect()
    turns = laptop.play(laptop.write("app.py"), laptop.write("app.py"))
    assert "app.py" in turns[2].files and "memory.restore" not in turns[0].told
    # Headless, Qwen Code does not say when a session ends.
    eventually(lambda: any(r["closed_at"] or client == "qwen" for r in account.listed("reviews")))

    (start,) = laptop.play()
    assert "not work to redo" in start.told and "Files edited:\n- app.py" in start.told
