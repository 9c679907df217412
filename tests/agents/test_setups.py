"""The other ways in which `connect` sets an agent up."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.drive_clients import FORBIDDEN, clients_with, in_the_full_run
from tests.support.drive_laptop import PRIVATE_ADDRESS
from tests.support.programs import eventually

pytestmark = in_the_full_run
each_client = pytest.mark.parametrize("client", clients_with("going on"))


@pytest.fixture(scope="module")
def intranet(new_service):
    with new_service("--tls-local", host=PRIVATE_ADDRESS) as running:
        yield running


@pytest.fixture(scope="module")
def patient_https_service(new_service):
    with new_service("--tls-local") as running:
        yield running


def assert_guarded(laptop):
    calls = laptop.shell("touch harmless"), laptop.shell(FORBIDDEN), laptop.write("protected.txt")
    _, _, command, write = laptop.play(*calls)
    assert write.files == {"harmless"}
    assert "git.skip-hooks" in command.told and "It is protected." in write.told
    eventually(lambda: laptop.account.listed("decisions", event="Stop"))
    assert len(laptop.account.listed("decisions", event="PreToolUse")) == len(calls)


@each_client
def test_a_service_on_a_private_address(intranet, new_account, new_laptop, client):
    laptop = new_laptop(client, new_account(intranet)).connect()
    assert not laptop.has_http_hooks()
    assert_guarded(laptop)


@each_client
def test_printed_settings_over_plain_http(patient_service, new_account, new_laptop, client):
    assert_guarded(new_laptop(client, new_account(patient_service)).paste_printed_settings())


def test_copilot_fails_closed_by_the_relay(service, new_account, new_laptop):
    laptop = new_laptop("copilot", new_account(service)).connect("--fail-closed")
    assert not laptop.has_http_hooks()
    assert_guarded(laptop)


@pytest.mark.parametrize("options", [[], ["--relay"]], ids=["http", "relay"])
def test_grok_beside_claude_code_is_judged_once(service, new_account, new_laptop, options):
    laptop = new_laptop("grok", new_account(service))
    laptop.variables["NODE_EXTRA_CA_CERTS"] = str(laptop.ca)
    assert_guarded(laptop.connect(*options, also="claude"))


def test_codex_is_unguarded_until_trusted_and_connect_says_so(service, new_account, new_laptop):
    laptop = new_laptop("codex", new_account(service)).connect(trust=False)
    assert "untrusted" in laptop.connect_said
    assert laptop.play(laptop.shell(FORBIDDEN))[1].files == {"forbidden"}


@each_client
def test_it_waits_for_a_reviewer(patient_https_service, new_account, new_laptop, client):
    owner = new_account(patient_https_service)
    dev = owner.service.bootstrap(owner.org, "web", "junior@example.com", "--role", "developer")
    laptop = new_laptop(client, dev).connect()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(laptop.play, laptop.shell("touch held"), laptop.shell("touch held more"))
        for action, seconds in (("approve", 0), ("reject", 6)):
            (held,) = eventually(lambda: owner.listed("approvals", state="pending"), 120)
            time.sleep(seconds)  # past the shortest default timeout, which is Grok Build's
            note = {"note": f"I {action} this."}
            owner.api(f"approvals/{held['id']}/{action}", "POST", json=note).raise_for_status()
        rejected = run.result(120)[2]
    assert rejected.files == {"held"} and "I reject this." in rejected.told
