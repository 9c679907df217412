import contextlib

import pytest
import redis
from django.core.management import CommandError, call_command
from kombu import Connection
from kombu.exceptions import OperationalError

from audit.integrity import checkpoints
from deploy import environment
from deploy.runtime import certificates, preflight
from tests.support.programs import Redis, eventually, free_port


def test_a_role_alone_names_every_setting_that_it_lacks(monkeypatch):
    monkeypatch.delenv("HOOKGATE_DATABASE_URL", raising=False)
    monkeypatch.setenv("HOOKGATE_URL", "http://hookgate.example.com")
    with pytest.raises(CommandError) as caught:
        call_command("serve", "--role", "worker")
    for fix in ("set HOOKGATE_DATABASE_URL", "REDIS_URL", "openssl rand", "start with https://"):
        assert fix in str(caught.value)


@pytest.mark.parametrize("key", ["0123456789" * 4, "x" * 64])
def test_a_role_refuses_a_key_that_is_short_or_plainly_not_random(monkeypatch, key):
    monkeypatch.setenv("HOOKGATE_SECRET_KEY", key)
    with pytest.raises(CommandError, match="50 random characters"):
        preflight.check(apart=True)


def test_a_misspelt_setting_is_named_and_other_variables_are_let_be(monkeypatch):
    for name in ("TOKEN", "PORT", "SERVICE_HOST", "EMAIL_URL", "PROXIES", "HOLD_SECONDS"):
        monkeypatch.setenv(f"HOOKGATE_{name}", "1")
    preflight.check(apart=False)
    monkeypatch.setenv("HOOKGATE_DATABSE_URL", "postgresql://app:hunter2@db/shop")
    with pytest.raises(CommandError, match=r"Rename it to HOOKGATE_DATABASE_URL\.$"):
        preflight.check(apart=False)


def test_a_wrong_redis_address_stops_start_up_and_an_outage_does_not(settings):
    with Redis() as server, redis.Redis.from_url(server.url) as client:
        client.config_set("requirepass", "right")
        for password, number, fix in (
            ("", 0, "password"),
            ("no", 0, "password"),
            ("right", 99, "DB"),
        ):
            settings.HOOKGATE_REDIS_URL = f"redis://:{password}@127.0.0.1:{server.port}/{number}"
            with pytest.raises(CommandError, match=fix):
                preflight.check(apart=False)
        settings.HOOKGATE_REDIS_URL = f"redis://:right@127.0.0.1:{server.port}/0"
        preflight.check(apart=False)
    preflight.check(apart=False)


def test_a_database_that_was_signed_with_another_key_is_pointed_out(
    owner, settings, tmp_path_factory, caplog
):
    settings.HOOKGATE_DATA_DIR = tmp_path_factory.mktemp("first")
    checkpoints.store(checkpoints.advance(owner.organization_id))
    settings.HOOKGATE_DATA_DIR = tmp_path_factory.mktemp("second")
    preflight.warn_of_another_key()
    assert not caplog.text
    settings.SECRET_KEY = "another key" * 5
    preflight.warn_of_another_key()
    assert "HOOKGATE_SECRET_KEY" in caplog.text


class RedisWith(Redis):
    def __init__(self, *options):
        super().__init__()
        self.options = options

    def command(self):
        return [*super().command(), *map(str, self.options)]


@pytest.mark.fault
def test_a_redis_cluster_is_refused_with_or_without_its_slots(settings):
    cluster = RedisWith("--cluster-enabled", "yes", "--cluster-port", free_port())
    with cluster, redis.Redis.from_url(cluster.url) as client:
        settings.HOOKGATE_REDIS_URL = cluster.url
        assert "Redis Cluster" in preflight.redis_problem()
        client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        eventually(lambda: "ok" in str(client.execute_command("CLUSTER", "INFO")))
        with pytest.raises(CommandError, match="Redis Cluster"):
            preflight.check(apart=False)


@pytest.mark.fault
def test_the_broker_checks_the_certificate_of_redis(settings, monkeypatch, tmp_path):
    tls, port = certificates.local(tmp_path / "tls", []), free_port()
    files = ("--tls-cert-file", tls.chain, "--tls-key-file", tls.key, "--tls-auth-clients", "no")
    trusting = f"?ssl_ca_certs={tls.authority}"
    with RedisWith("--tls-port", port, "--bind", "127.0.0.1", "127.0.0.2", *files):
        for host, options, fix in (
            ("127.0.0.1", "", "ssl_ca_certs="),
            ("127.0.0.2", trusting, "not valid for '127.0.0.2'"),
            ("127.0.0.1", "?ssl_ca_certs=/no/such.pem", "cannot be read"),
            ("127.0.0.1", trusting, ""),
            ("127.0.0.1", "?ssl_cert_reqs=CERT_NONE", ""),
        ):
            monkeypatch.setenv("HOOKGATE_REDIS_URL", f"rediss://{host}:{port}/0{options}")
            settings.HOOKGATE_REDIS_URL = environment.redis_url()
            problem = preflight.redis_problem()
            assert fix in problem if fix else not problem
            with (
                pytest.raises(OperationalError) if fix else contextlib.nullcontext(),
                Connection(settings.HOOKGATE_REDIS_URL) as broker,
            ):
                broker.ensure_connection(max_retries=0)
