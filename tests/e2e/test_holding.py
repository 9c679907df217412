import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.hooks import bash, decision, reason
from tests.support.programs import Postgres, Redis, eventually
from tests.support.receivers import Receiver
from tests.support.services import Service


@pytest.fixture
def later():
    with ThreadPoolExecutor(4) as pool:
        yield pool.submit


def test_a_hang_up_spends_nothing_a_channel_hears_and_shutdown_denies(new_service, later):
    with new_service(HOOKGATE_OUTBOUND_ALLOW="127.0.0.1/32") as service, Receiver() as receiver:
        dev, owner = service.team_under_review()
        assert owner.api(
            "channels", "POST", json={"kind": "slack", "target": receiver.url}
        ).is_success
        with pytest.raises(httpx.ReadTimeout):
            dev.hook(bash("touch a"), timeout=1)
        eventually(lambda: owner.listed("decisions", verdict="review"))
        (request,) = owner.waiting()
        assert request["id"].encode() in eventually(lambda: receiver.received)[0][2]
        owner.api(f"approvals/{request['id']}/approve", "POST")
        assert decision(dev.hook(bash("touch a"))) == "pass"

        answer = later(dev.hook, bash("touch b"))
        owner.waiting()
        service.signal_all(signal.SIGINT)
        assert "restarting" in reason(answer.result(30))


@pytest.mark.any_backend
def test_two_gates_share_approvals_and_deny_when_they_must_stop(tmp_path, later):
    with Postgres() as postgres, Redis() as redis:
        shared = {
            "HOOKGATE_DATABASE_URL": postgres.url(),
            "HOOKGATE_REDIS_URL": redis.url,
            "HOOKGATE_SECRET_KEY": "a made-up key that both gates share",
        }
        one, two = (Service(tmp_path / name, "--workers", "1", **shared) for name in ("1", "2"))
        with one, two:
            dev, owner = one.team_under_review()
            answer = later(dev.hook, bash("touch a"), through=two)
            owner.api(f"approvals/{owner.waiting()[0]['id']}/approve", "POST")
            assert decision(answer.result(30)) == "pass"

            answer = later(dev.hook, bash("touch b"), through=two)
            owner.waiting()
            two.process.terminate()
            assert "restarting" in reason(answer.result(30))

            answer = later(dev.hook, bash("touch c"))
            eventually(lambda: len(owner.waiting()) == 2)
            postgres.stop()
            assert "did not answer" in reason(answer.result(30))
            assert decision(dev.hook(bash("touch d"))) == "deny"
            assert decision(dev.hook(bash("ls"))) == "pass"
