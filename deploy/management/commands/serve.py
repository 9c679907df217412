import http.client
import logging
import os
import resource
import secrets
import shlex
import socket
import ssl
import sys
from argparse import ArgumentParser
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import CommandError

from approvals.gate.http.forwarding import Forwarder, no_pages
from approvals.health.heartbeats import ROLES
from deploy import environment
from deploy.management.base import HookgateCommand, sign_in_url
from deploy.runtime import certificates, preflight, queues, server, startup, workers
from deploy.runtime.certificates import Certificate
from deploy.runtime.migration import setup_lock
from deploy.runtime.roles import gate as run_gate
from deploy.runtime.roles import pages as run_pages
from deploy.runtime.roles import shipper
from deploy.runtime.supervisor import Supervisor
from policies.packs import builtin_sets
from policies.tenants.enrolment import enrol
from policies.tenants.models import Organization, Token
from policies.tenants.tokens import issue_token

log = logging.getLogger(__name__)

WELCOME = """
This is the first run, so Hookgate made the organization "{org}" and an owner, {email}.

Sign in (the link works once):
  {link}

Connect Claude Code:
  HOOKGATE_TOKEN={token} {hookgate} connect claude --url {url}{ca}

See a denial:
  curl -s{cacert} {url}/v1/hooks/generic -H 'Authorization: Bearer {token}' -d '{body}'
"""
DENIED_BODY = (
    '{"event": "PreToolUse", "tool_name": "Bash", "cwd": "/home/me/app",'
    ' "tool_input": {"command": "git commit --no-verify"}}'
)
#: The lower priority of all that no agent is waiting for.
NICE = 10
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class PortPlan(NamedTuple):
    address: str
    #: Where this machine reaches it.
    near: str
    port: int
    tls: Certificate | None


class Command(HookgateCommand):
    help = "Migrate, then run the gate, the pages, the shipper, a worker and its schedule."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--role",
            action="append",
            choices=list(ROLES),
            help="run only this; can be repeated. A gate comes with its shipper, and with pages",
        )
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--workers", type=int, help="gate processes (with Redis: one for each core, 2 to 8)"
        )
        parser.add_argument(
            "--pages",
            type=int,
            help="processes for pages and the API (one for every two gates; 0 if they run apart)",
        )
        parser.add_argument(
            "--tls-cert", type=Path, metavar="FILE", help="speak https with this PEM chain"
        )
        parser.add_argument("--tls-key", type=Path, metavar="FILE", help="the chain's key")
        parser.add_argument(
            "--tls-local", action="store_true", help="speak https with a certificate made here"
        )

    def handle(self, *args: Any, role: list[str] | None, **options: Any) -> None:
        preflight.check(apart=bool(role))
        roles = dict.fromkeys(role or ROLES)
        gates = self._gate_count(options["workers"]) if "gate" in roles else 0
        pages = options["pages"] if options["pages"] is not None else max(gates // 2, 1)
        if pages < (0 if gates else 1):
            raise CommandError("--pages must be at least 1, or 0 beside a gate.")
        port = self._plan_port(**options) if gates or "pages" in roles else None
        if not settings.HOOKGATE_REDIS_URL:
            (settings.HOOKGATE_DATA_DIR / "broker").mkdir(mode=0o700, exist_ok=True)
        # With a saved policy the gate opens its port first, and the database is seen to afterwards.
        has_saved_policy = any((settings.HOOKGATE_DATA_DIR / "snapshots").glob("*.json"))
        if not has_saved_policy:
            startup.prepare_database()

        _allow_many_connections()
        builtin_sets()  # loaded once here, for every process
        doing = f"serving at {settings.HOOKGATE_URL}" if port else f"running as {', '.join(roles)}"
        greeting = (
            f"Hookgate is {doing}. Ctrl-C stops it.",
            f"Its data is in {settings.HOOKGATE_DATA_DIR}.",
        )
        # The welcome holds a token and a sign-in link, which must not reach a collected log.
        watched = not role and settings.HOOKGATE_LOG_FORMAT == "text"

        def welcome() -> str:
            return _first_run(port.tls) if port and watched else ""

        def set_up() -> None:
            if text := startup.once_database_is_ready(welcome):
                self._say(text)

        with Supervisor() as supervisor:
            if port:
                _start_servers(supervisor, port, gates, pages)
                if not supervisor.run(until=lambda: _is_ready(port.near, port.port, port.tls)):
                    return
            if has_saved_policy:
                supervisor.start("setup", set_up, once=True)
                self._say(*greeting, "")
                if not supervisor.run(until=lambda: supervisor.is_done("setup")):
                    return
            _start_background(supervisor, roles)
            if not has_saved_policy:
                self._say(*greeting, welcome())
            supervisor.run()

    def _say(self, *lines: str) -> None:
        if settings.HOOKGATE_LOG_FORMAT == "json":
            log.info(" ".join(lines).strip())
        else:
            self.stdout.write("\n".join(lines))
            self.stdout.flush()

    def _plan_port(self, host: str, port: int, **options: Any) -> PortPlan:
        address = _free_address(host, port)
        near = _LOOPBACK_FOR.get(address, address)
        name = near if host in _LOOPBACK_FOR else host
        tls = _certificate([name, near], **options)
        if tls and tls.authority:  # for the Connect page to offer
            settings.HOOKGATE_CA_FILE = os.environ["HOOKGATE_CA_FILE"] = str(tls.authority)
        if not environment.setting("URL"):
            scheme = "https" if tls else "http"
            settings.HOOKGATE_URL = f"{scheme}://{f'[{name}]' if ':' in name else name}:{port}"
            settings.SESSION_COOKIE_SECURE = settings.CSRF_COOKIE_SECURE = bool(tls)
        with suppress(OSError):  # a full disk must not keep the gate from answering
            noted = settings.HOOKGATE_DATA_DIR / environment.ADDRESS_FILE
            noted.write_text(settings.HOOKGATE_URL)
        return PortPlan(address, near, port, tls)

    def _gate_count(self, asked: int | None) -> int:
        if asked is not None and asked < 1:
            raise CommandError("--workers must be at least 1.")
        if settings.HOOKGATE_REDIS_URL:
            return asked or min(max(os.cpu_count() or 1, 2), 8)
        if asked and asked > 1:
            log.warning("Running one gate: several need HOOKGATE_REDIS_URL to share sessions.")
        return 1


def _start_servers(supervisor: Supervisor, plan: PortPlan, gates: int, pages: int) -> None:
    """Behind gates, the pages listen on loopback. Otherwise the port is their own."""
    listener, tls = supervisor.keep(server.listen(plan.address, plan.port)), plan.tls
    secret = secrets.token_hex(16).encode()
    if gates:
        inner = supervisor.keep(server.listen("127.0.0.1", 0))
        behind = Forwarder(inner.getsockname()[1], secret) if pages else no_pages
        for number in range(1, gates + 1):
            supervisor.start(f"gate worker-{number}", run_gate, listener, tls, behind)
        listener, tls = inner, None
    for number in range(1, pages + 1):
        supervisor.start(f"pages-{number}", run_pages, listener, tls, secret, NICE)


def _start_background(supervisor: Supervisor, roles: Collection[str]) -> None:
    if "gate" in roles or "shipper" in roles:
        supervisor.start("shipper", shipper, nice=NICE)
    for queue in queues.THREADS if "worker" in roles else ():
        supervisor.start(
            f"worker for {queue}", workers.worker, queue, nice=0 if queue == queues.URGENT else NICE
        )
    if "scheduler" in roles:
        supervisor.start("scheduler", workers.scheduler)


def _free_address(host: str, port: int) -> str:
    """The address to listen on, tried before anything is migrated."""
    if not 0 < port < 65536:
        raise CommandError("--port must be between 1 and 65535.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda one: one[0])  # IPv4 where there are both
        socket.create_server((str(address[0]), port), family=family).close()
    except OSError as error:
        problem = f"Cannot listen on {host}:{port}: {error.strerror}."
        raise CommandError(f"{problem} Choose another --host or --port.") from error
    return str(address[0])


def _certificate(
    names: list[str], tls_cert: Path | None, tls_key: Path | None, tls_local: bool, **_: Any
) -> Certificate | None:
    if not (tls_cert or tls_key or tls_local):
        return None
    if public := environment.setting("URL"):
        if not settings.HOOKGATE_URL.startswith("https:"):
            raise CommandError("With a certificate, HOOKGATE_URL must start with https://.")
        names = [urlsplit(public).hostname or "", *names]
    if tls_local and not (tls_cert or tls_key):
        return certificates.local(settings.HOOKGATE_DATA_DIR / "tls", names)
    if tls_cert and tls_key and not tls_local:
        return certificates.given(tls_cert, tls_key)
    raise CommandError("Give either --tls-cert with --tls-key, or --tls-local.")


def _allow_many_connections() -> None:
    """Each agent and held call takes a file descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))


def _is_ready(host: str, port: int, tls: Certificate | None) -> bool:
    probe = http.client.HTTPConnection(host, port, timeout=1)
    if tls:  # its certificate need not name the address that it listens on
        unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
        probe = http.client.HTTPSConnection(host, port, timeout=1, context=unchecked)
    try:
        probe.request("GET", "/healthz")
        return probe.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        probe.close()


def _first_run(tls: Certificate | None) -> str:
    real = Organization.objects.exclude(onboarding__demo=True)
    if real.exists():
        return ""
    with setup_lock():
        if real.exists():
            return ""
        member = enrol("default", "default", "owner@localhost")
    authority = shlex.quote(str(tls.authority)) if tls and tls.authority else ""
    return WELCOME.format(
        ca=authority and f" --ca {authority}",
        cacert=authority and f" --cacert {authority}",
        org=member.organization,
        email=member.email,
        link=sign_in_url(member),
        token=issue_token(member, Token.Kind.HOOK, "First run", actor=None)[1],
        hookgate=shlex.quote(_own_command()),
        url=settings.HOOKGATE_URL,
        body=DENIED_BODY,
    )


def _own_command() -> str:
    """After `make run` the command is not on the PATH, so it is named in full."""
    script = Path(sys.executable).with_name("hookgate")
    return str(script) if script.exists() else "hookgate"
