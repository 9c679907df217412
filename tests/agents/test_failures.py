import pytest

from tests.support.drive_clients import clients_with, in_the_full_run
from tests.support.programs import eventually, free_port

pytestmark = pytest.mark.parametrize("client", clients_with("going on"))


def test_a_revoked_token_stops_it(service, new_laptop, client):
    account = service.bootstrap(f"revoked-{client}")
    laptop = new_laptop(client, account).connect()
    (token,) = (t for t in account.listed("tokens") if account.hook_token.startswith(t["prefix"]))
    account.api(f"tokens/{token['id']}", "DELETE")
    eventually(lambda: account.hook({"hook_event_name": "Stop"}).status_code == 401)
    _, blocked = laptop.play(laptop.shell("touch a"))
    assert not blocked.files and "gate.token" in blocked.told


@in_the_full_run
def test_while_the_service_is_away_it_fails_as_was_chosen(service, new_laptop, client):
    account, away = service.bootstrap(f"away-{client}"), f"https://127.0.0.1:{free_port()}"
    laptop = new_laptop(client, account)
    for choice, files in (("--fail-closed", set()), ("--fail-open", {"a"})):
        start, after = laptop.connect(choice, "--url", away).play(laptop.shell("touch a"))
        assert after.files == files, choice
        assert account.hook_token not in start.told + after.told + laptop.output
