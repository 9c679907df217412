"""Routes hooks, health checks and metrics, and hands every other request to Django."""

import asyncio
import base64
import gc
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType
from urllib.parse import parse_qs, unquote

from approvals.clients import CLIENTS, Client
from approvals.gate import refusals
from approvals.gate.annex.pool import ANNEX_BYTES, MOST, Annexes
from approvals.gate.asgi import App, Receive, Response, Scope, Send
from approvals.gate.bodies import BODY_LIMIT, PREFIX_LIMIT, read_body, read_chunks, start_of
from approvals.gate.deciding import Decider
from approvals.gate.faults import log_fault
from approvals.gate.holding import Holder
from approvals.gate.judging import Judge
from approvals.gate.limits import RateLimit, Share, Shares
from approvals.gate.metrics import Publisher
from approvals.gate.requests import INLINE_BYTES, Request
from approvals.gate.responding import pass_on, refuse
from approvals.gate.scraping import Scraper
from approvals.gate.snapshot import Snapshots
from approvals.gate.strangers import Strangers
from approvals.sessions.stores import Store
from audit.journal import Journal
from audit.refusals import RefusalCounter

HOOKS = "/v1/hooks/"


class Gate:
    def __init__(
        self, pages: App, data_dir: Path, store: Store, rate_limit: float, org_rate_limit: float
    ) -> None:
        self.pages = pages
        self.snapshots = Snapshots(data_dir / "snapshots")
        self.decider = Decider(
            Judge(store), Holder(self.snapshots, store), Journal(data_dir / "journal")
        )
        #: None are started unless the gate has a server's process to itself.
        self.annexes = Annexes(self.decider.judge)
        self.refused = RefusalCounter()
        self.shares = Shares()
        self._publisher = Publisher(
            data_dir / "metrics",
            lambda: (self.snapshots.refreshed_at, self.decider.holder.room.held),
        )
        self._scraper = Scraper(self._publisher, data_dir / "journal")
        self._calls, self._org_calls = RateLimit(rate_limit), RateLimit(org_rate_limit)
        # A flood is worth a record, but not one for each of its calls.
        self._floods = RateLimit(1)
        self._strangers = Strangers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["path"].startswith(HOOKS):
            await (await self._route(scope, receive)).send(send)
        elif scope["path"] == "/healthz":
            await Response(200, {"status": "ok"}).send(send)
        elif scope["path"] == "/readyz":
            await self._readiness(scope["query_string"]).send(send)
        elif scope["path"] == "/metrics":
            token = _token(dict(scope["headers"]).get(b"authorization", b""))
            await self._scraper.answer(token, send)
        else:
            await self.pages(scope, receive, send)

    async def start(self) -> None:
        await asyncio.gather(self.snapshots.start(), self.decider.judge.start())
        self._publisher.start()

    async def stop(self) -> None:
        await self.decider.holder.close()
        await self.annexes.close()
        self.refused.close()
        self._publisher.close()
        self.decider.journal.close()
        await self.decider.judge.stop()
        await self.snapshots.stop()

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await self.start()
        self._deny_held_calls_on_shutdown()
        self._settle_in()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self.stop()
        await send({"type": "lifespan.shutdown.complete"})

    def _settle_in(self) -> None:
        self.annexes.most = MOST
        # A pass of the collector over all that is loaded would stop every call for a while.
        gc.freeze()
        gc.set_threshold(5000)
        # A call passes between threads several times, and by default each may wait 5 ms.
        sys.setswitchinterval(0.0005)

    def _deny_held_calls_on_shutdown(self) -> None:
        """The server tells us to stop only once every request has ended, or else kills us."""
        loop = asyncio.get_running_loop()

        def shut(number: int, frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(self.decider.holder.room.shut)
            if callable(handler := earlier[number]):
                handler(number, frame)

        earlier = {int(one): signal.signal(one, shut) for one in (signal.SIGINT, signal.SIGTERM)}

    async def _route(self, scope: Scope, receive: Receive) -> Response:
        # A trailing slash is forgiven: a 404 or a redirect would let the tool run.
        client = CLIENTS.get(scope["path"][len(HOOKS) :].rstrip("/").lower())
        if client is None:
            detail = f"No such client. Hooks go to {HOOKS} and one of: {', '.join(CLIENTS)}."
            return Response(404, {"error": "gate.client", "detail": detail})
        if scope["method"] != "POST":
            error = {"error": "gate.method", "detail": "Hooks are sent with POST."}
            return Response(405, error, ((b"allow", b"POST"),))
        return await self._hook(client, scope, receive)

    async def _hook(self, client: Client, scope: Scope, receive: Receive) -> Response:
        headers = dict(scope["headers"])
        token = _token(headers.get(b"authorization", b""))
        caller = await self.snapshots.caller_for(token) if token else None
        if caller is None:
            start = await self._strangers.start_of_body(receive)
            self.refused.count(refusals.BAD_TOKEN.rule, None)
            return (refusals.BAD_TOKEN if token else refusals.NO_TOKEN).response(client, start)

        share, host = Share(self.shares, caller.org_id), _host(scope, headers)
        request = Request(client, caller, share, host, _timeout(scope, headers))
        if not self._calls.allows(caller.identity.token_id):
            start, _ = await read_body(receive, PREFIX_LIMIT)
            return self._refuse_flood(request, refusals.TOO_OFTEN, start)
        if not self._org_calls.allows(caller.org_id):
            start, _ = await read_body(receive, PREFIX_LIMIT)
            return self._refuse_flood(request, refusals.ORG_TOO_OFTEN, start)
        try:
            return await self._admit(request, _text(headers, b"hookgate-workspace"), receive)
        finally:
            share.release()

    async def _admit(self, request: Request, workspace: str, receive: Receive) -> Response:
        share, token_id = request.share, request.caller.identity.token_id
        chunks, whole = await read_chunks(receive, BODY_LIMIT, share.grow_to)
        if share.was_refused:
            return self._refuse_flood(request, refusals.TOO_BUSY, start_of(chunks))
        if not whole:
            return refuse(self.decider.journal, request, refusals.TOO_LARGE, start_of(chunks))
        size = request.size = sum(map(len, chunks))
        heavy = size > INLINE_BYTES or share.in_debt
        if heavy and not await share.take_turn(token_id, size, request.time_left / 2):
            return self._refuse_flood(request, refusals.TOO_BUSY, start_of(chunks))
        try:
            if size > ANNEX_BYTES and (
                done := await self.annexes.decide(request, chunks, workspace)
            ):
                return pass_on(self.decider.journal, request, done)
            chunks = [b"".join(chunks)]
            return await self.decider.decide(request, chunks[0], workspace, receive)
        except Exception as error:  # the last resort, since a 500 would let the tool run
            log_fault(error)
            return refusals.FAULT.response(request.client, start_of(chunks))

    def _refuse_flood(self, request: Request, why: refusals.Refusal, start: bytes) -> Response:
        if self._floods.allows(request.caller.identity.token_id):
            return refuse(self.decider.journal, request, why, start)
        self.refused.count(why.rule, request.caller.org_id)
        return why.response(request.client, start)

    def _readiness(self, query: bytes) -> Response:
        checks = {"policy": self.snapshots.loaded, "journal": self.decider.journal.writable()}
        excluded = parse_qs(query.decode("latin-1")).get("exclude", ())
        ready = all(passed or name in excluded for name, passed in checks.items())
        return Response(200 if ready else 503, checks)


def _token(authorization: bytes) -> str:
    scheme, _, value = authorization.strip().partition(b" ")
    if scheme.lower() == b"basic":
        try:
            value = base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return ""
    elif scheme.lower() != b"bearer":
        return ""
    return value.strip().decode("latin-1")


def _host(scope: Scope, headers: dict[bytes, bytes]) -> str:
    if b"hookgate-host" in headers or not scope["query_string"]:
        return _text(headers, b"hookgate-host")
    query: str = scope["query_string"].decode("latin-1")
    return parse_qs(query).get("host", [""])[0]


def _timeout(scope: Scope, headers: dict[bytes, bytes]) -> float | None:
    """The hook's timeout, if it tells us. Grok sends no headers, so the URL can tell too."""
    told = headers.get(b"hookgate-timeout")
    if told is None:
        if not scope["query_string"]:
            return None
        told = parse_qs(scope["query_string"].decode("latin-1")).get("timeout", [""])[0].encode()
    with suppress(ValueError):
        if told and 0 < float(told) < 1e6:
            return float(told)
    return None


def _text(headers: dict[bytes, bytes], name: bytes) -> str:
    return unquote(headers[name]) if name in headers else ""
