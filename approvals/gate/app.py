"""The gate as an ASGI app. It routes requests, finds a hook's caller, and reads its body."""

import asyncio
import gc
import signal
import sys
import time
from pathlib import Path
from types import FrameType
from urllib.parse import parse_qs

from approvals.clients import CLIENTS, Client
from approvals.decision.inputs import Caller
from approvals.gate.handler import Handler
from approvals.gate.hold.holder import Holder
from approvals.gate.hold.room import WaitingRoom
from approvals.gate.http import refusals
from approvals.gate.http.asgi import ARRIVED, App, Receive, Response, Scope, Send
from approvals.gate.http.bodies import BODY_LIMIT, PREFIX_LIMIT, read_chunks, start_of
from approvals.gate.http.headers import option, timeout_in, token_in
from approvals.gate.limits.limiter import Limiter
from approvals.gate.limits.memory import BodyMemory
from approvals.gate.limits.rates import RateLimit
from approvals.gate.metrics.counters import Publisher
from approvals.gate.metrics.scrape import Scraper
from approvals.gate.poller import Poller
from approvals.gate.pool import PROCESSES, Pool
from approvals.gate.recorder import Recorder, log_fault
from approvals.gate.request import Request
from approvals.gate.results import WorkerResults
from approvals.gate.snapshot import Snapshots
from approvals.sessions.stores import Store
from audit.ingest.journal import Journal
from audit.ingest.refusals import RefusalCounter
from policies.tenants.models import Token
from policies.tenants.tokens import PREFIXES, digest

HOOKS = "/v1/hooks/"
#: How long a gate waits for its first policy, and for a newer one if it has a saved one.
FIRST_POLICY_SECONDS, NEWER_POLICY_SECONDS = 30, 0.5
#: An unknown token waits this long for a poll, unless none has succeeded for `STUCK_SECONDS`.
NEW_TOKEN_SECONDS, STUCK_SECONDS = 1, 10
#: How many bodies without a valid token may be arriving at once. Further calls are denied unread.
ANONYMOUS_LIMIT = 500


class Gate:
    def __init__(
        self, pages: App, data_dir: Path, store: Store, rate_limit: float, org_rate_limit: float
    ) -> None:
        self.pages, self.store = pages, store
        self.snapshots, self.results = Snapshots(data_dir / "snapshots"), WorkerResults()
        self.room = WaitingRoom(self.snapshots, store)
        self.poller = Poller(self.snapshots, self.results, self.room)
        self.memory, self.refused = BodyMemory(), RefusalCounter()
        self.pool = Pool(self.memory)
        self.holder = Holder(self.snapshots, self.room, self.memory)
        self.recorder = Recorder(Journal(data_dir / "journal"), self.refused)
        self.handler = Handler(store, self.results, self.pool, self.holder, self.recorder)
        self._publisher = Publisher(
            data_dir / "metrics", lambda: (self.snapshots.refreshed_at, self.room.held)
        )
        self._scraper = Scraper(self._publisher, data_dir / "journal")
        self._calls, self._org_calls = RateLimit(rate_limit), RateLimit(org_rate_limit)
        self.anonymous = Limiter(ANONYMOUS_LIMIT)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["path"].startswith(HOOKS):
            await (await self._hook(scope, receive)).send(send, scope)
        elif scope["path"] == "/healthz":
            await Response(200, {"status": "ok"}).send(send)
        elif scope["path"] == "/readyz":
            await self._readiness(scope["query_string"]).send(send)
        elif scope["path"] == "/metrics":
            await self._scraper.answer(token_in(dict(scope["headers"])), send)
        else:
            await self.pages(scope, receive, send)

    async def _hook(self, scope: Scope, receive: Receive) -> Response:
        # A trailing slash is forgiven: a 404 or a redirect would let the tool run.
        client = CLIENTS.get(scope["path"][len(HOOKS) :].rstrip("/").lower())
        if client is None:
            detail = f"No such client. Hooks go to {HOOKS} and one of: {', '.join(CLIENTS)}."
            return Response(404, {"error": "gate.client", "detail": detail})
        if scope["method"] != "POST":
            error = {"error": "gate.method", "detail": "Hooks are sent with POST."}
            return Response(405, error, ((b"allow", b"POST"),))
        headers, query = dict(scope["headers"]), scope["query_string"]
        token = token_in(headers)
        caller = self.snapshots.find(digest(token)) or await self._new_caller(token)
        if caller is None:
            return await self._refuse_anonymous(client, token, receive)
        host, workspace = option("host", headers, query), option("workspace", headers, b"")
        timeout = timeout_in(option("timeout", headers, query))
        context = headers.get(b"hookgate-context", b"")
        request = Request(caller, client, host, workspace, timeout, context)
        request.setup = headers.get(b"hookgate-setup", b"")
        try:
            refusal = await self._admit(request, receive, ARRIVED in scope)
            return refusal or await self.handler.answer(request, receive)
        except Exception as error:  # the last resort, since a 500 would let the tool run
            log_fault(error)
            return refusals.FAULT.response(client, start_of(request.body), caller)
        finally:
            self.memory.release(request)

    async def _admit(self, request: Request, receive: Receive, arrived: bool) -> Response | None:
        """Read the body into the request. Gives the refusal if it is past a limit."""
        caller, refusal, limit = request.caller, None, BODY_LIMIT
        if not self._calls.allows(caller.identity.token_id):
            refusal, limit = refusals.TOO_OFTEN, PREFIX_LIMIT
        elif not self._org_calls.allows(caller.org_id):
            refusal, limit = refusals.ORG_TOO_OFTEN, PREFIX_LIMIT

        def reserve(size: int) -> bool:
            nonlocal refusal
            if not self.memory.reserve(request, size):
                refusal = refusals.TOO_BUSY
            return refusal is None

        request.body, whole = await read_chunks(receive, limit, reserve, arrived)
        request.size = sum(map(len, request.body))
        if refusal:
            return self.recorder.refuse_flood(request, refusal)
        return None if whole else self.recorder.refuse(request, refusals.TOO_LARGE)

    async def _new_caller(self, token: str) -> Caller | None:
        """A token that is not in the snapshot may have been made a moment ago."""
        polling = time.time() - self.snapshots.refreshed_at < STUCK_SECONDS
        if polling and token.startswith(PREFIXES[Token.Kind.HOOK]):
            await self.poller.catch_up(NEW_TOKEN_SECONDS)
        return self.snapshots.find(digest(token))

    async def _refuse_anonymous(self, client: Client, token: str, receive: Receive) -> Response:
        chunks: list[bytes] = []
        if self.anonymous.try_take(None):
            try:
                chunks, _ = await read_chunks(receive, PREFIX_LIMIT)
            finally:
                self.anonymous.give_back(None)
        self.refused.count(refusals.BAD_TOKEN.rule, None)
        refusal = refusals.BAD_TOKEN if token else refusals.NO_TOKEN
        return refusal.response(client, start_of(chunks))

    def _readiness(self, query: bytes) -> Response:
        checks = {"policy": self.snapshots.loaded, "journal": self.recorder.journal.writable()}
        excluded = parse_qs(query.decode("latin-1")).get("exclude", ())
        ready = all(passed or name in excluded for name, passed in checks.items())
        return Response(200 if ready else 503, checks)

    async def start(self) -> None:
        self.snapshots.load_saved()
        self.poller.start()
        saved = self.snapshots.loaded
        await self.poller.catch_up(NEWER_POLICY_SECONDS if saved else FIRST_POLICY_SECONDS)
        self._publisher.start()

    async def stop(self) -> None:
        self.room.shut()
        closing = (self.poller.stop(), self.holder.close(), self.pool.close())
        await asyncio.gather(*closing, self.snapshots.close(), self.store.close())
        self.refused.close()
        self._publisher.close()
        self.recorder.journal.close()

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await self.start()
        self._deny_held_calls_on_shutdown()
        self._tune_process()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self.stop()
        await send({"type": "lifespan.shutdown.complete"})

    def _tune_process(self) -> None:
        self.pool.processes = PROCESSES
        # A pass of the collector over all that is loaded would stop every call for a while.
        gc.freeze()
        # By default another thread may keep the interpreter's lock from the event loop for 5 ms.
        sys.setswitchinterval(0.0005)

    def _deny_held_calls_on_shutdown(self) -> None:
        """The server tells us to stop only once every request has ended, or else kills us."""
        loop = asyncio.get_running_loop()

        def shut(number: int, frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(self.room.shut)
            if callable(handler := earlier[number]):
                handler(number, frame)

        earlier = {int(one): signal.signal(one, shut) for one in (signal.SIGINT, signal.SIGTERM)}
