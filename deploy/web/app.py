"""Pages, the API and static files as one ASGI app."""

import hmac
from typing import Any, cast

from django.core.asgi import get_asgi_application
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from approvals.gate.http.asgi import App, Receive, Response, Scope, Send
from approvals.gate.http.forwarding import FORWARDED
from deploy.web.admission import Admission

STATIC = "/static"


class Static(StaticFiles):
    def file_response(self, *given: Any, **options: Any) -> Any:
        response = super().file_response(*given, **options)
        response.headers["Cache-Control"] = "max-age=300"
        return response


class Pages:
    """`secret` is that of the gates in front, if there are any. Only they can name the client."""

    def __init__(self, secret: bytes = b"") -> None:
        self._secret = secret
        self._django = Admission(cast(App, get_asgi_application()))
        self._static = cast(
            App, Static(packages=[("frontend", "static"), ("django_htmx", "static")])
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            for stage in ("startup", "shutdown"):
                await receive()
                await send({"type": f"lifespan.{stage}.complete"})
        elif scope["path"] in ("/healthz", "/readyz"):
            await Response(200, {"status": "ok"}).send(send)
        elif scope["path"].startswith(f"{STATIC}/"):
            try:
                await self._static(scope | {"root_path": STATIC}, receive, send)
            except HTTPException as error:
                await Response(error.status_code, {"detail": error.detail}).send(send)
        else:
            await self._django(self._as_first_sent(scope), receive, send)

    def _as_first_sent(self, scope: Scope) -> Scope:
        secret, _, origin = dict(scope["headers"]).get(FORWARDED, b"").partition(b" ")
        if not (self._secret and hmac.compare_digest(secret, self._secret)):
            return scope
        scheme, _, address = origin.decode().partition(" ")
        return scope | {"scheme": scheme, "client": (address, 0)}
