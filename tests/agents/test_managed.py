"""Each agent is guarded by the Connect page's file for Linux alone, at the path that it gives."""

import pytest

from deploy.runtime import certificates
from tests.agents.test_setups import assert_guarded, each_client
from tests.support.drive_clients import in_the_full_run
from tests.support.programs import NOBODY

pytestmark = [in_the_full_run, pytest.mark.skipif(not NOBODY, reason="root must own the files")]


@pytest.fixture(scope="module")
def public_service(new_service, tmp_path_factory):
    """With an operator's certificate, so the files are those for one that laptops trust."""
    made = certificates.local(tmp_path_factory.mktemp("tls"), [])
    with new_service("--tls-cert", str(made.chain), "--tls-key", str(made.key)) as running:
        yield running


@each_client
def test_a_managed_file(public_service, new_account, new_laptop, client):
    account = new_account(public_service)
    files = account.api("connect?system=linux").json()["files"]
    (file,) = (one for one in files if one["client"] == client)
    assert (file["transport"] == "http") == (client in ("claude", "grok", "qwen"))
    laptop = new_laptop(client, account)
    laptop.manage(file["path"], file["content"])
    laptop.variables |= dict.fromkeys(("NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"), str(laptop.ca))
    laptop.variables["HOOKGATE_TOKEN"] = account.hook_token
    assert_guarded(laptop)
    assert account.hook_token not in laptop.output
