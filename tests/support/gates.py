"""The real gate inside the test's process, so that a test can reach its database rows."""

import asyncio
import json
import threading

import httpx
from django.test import override_settings

from approvals.gate.app import Gate
from audit.ingest.shipper import Shipper
from audit.models import Record
from policies.tenants.last_use import HookUses


class GateRig:
    def __init__(self, folder, store, token="", rate_limit=0, org_rate_limit=0):
        self.folder, self.token = folder, token
        self.app = Gate(None, folder, store, rate_limit, org_rate_limit)
        self.shipper = Shipper(folder / "journal", lambda org_id: None, HookUses())
        self.http = httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app), base_url="http://gate"
        )
        self.loop = asyncio.new_event_loop()
        self.ended = asyncio.Event()
        self.thread = threading.Thread(target=self._run_loop, daemon=True)

    def __enter__(self):
        self.thread.start()
        self.run(self.app.start())
        return self

    def __exit__(self, *_):
        try:
            self.run(self.app.stop())
        finally:
            self.loop.call_soon_threadsafe(self.ended.set)
            self.thread.join(60)

    def _run_loop(self):
        """As a server does. anyio's processes last as long as the main task, and no longer."""
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self.ended.wait())

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    def request(self, body, client="claude", token=None, headers=None):
        token = self.token if token is None else token
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        headers = sent | (headers or {})
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.http.post(f"/v1/hooks/{client}", content=content, headers=headers)

    def post(self, *args, **kwargs):
        """Send a call that is answered at once, as if any hold had run out."""
        with override_settings(HOOKGATE_HOLD_SECONDS=0):
            return self.run(self.request(*args, **kwargs))

    def hold(self, *args, **kwargs):
        """Send a call that may be held; the future gives its answer."""
        return asyncio.run_coroutine_threadsafe(self.request(*args, **kwargs), self.loop)

    def post_together(self, bodies):
        async def together():
            return await asyncio.gather(*map(self.request, bodies))

        return self.run(together())

    def get(self, path):
        return self.run(self.http.get(path))

    def catch_up(self):
        self.run(self.app.poller.catch_up(30))

    def ship(self):
        while self.shipper.ship():
            pass

    def record(self, response):
        self.ship()
        return Record.objects.get(id=response.headers["Hookgate-Decision"])
