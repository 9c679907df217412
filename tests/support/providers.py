"""A real OpenID Connect provider on loopback, which checks clients, secrets and nonces."""

import contextlib
import logging
import os
from unittest import mock

import httpx
from oidc_provider_mock import run_server_in_thread


class Provider:
    def __init__(self, url, http):
        self.url, self.http = url, http

    def register(self, redirect_uri):
        made = self.http.post("/oauth2/clients", json={"redirect_uris": [redirect_uri]}).json()
        return {"issuer": self.url} | {key: made[key] for key in ("client_id", "client_secret")}

    def knows(self, subject, **claims):
        self.http.put(f"/users/{subject}", json=claims).raise_for_status()

    def authorize(self, url, **form):
        """Where it sends the browser back to."""
        answer = self.http.post(url, data=form)
        assert answer.is_redirect, answer.text
        return answer.headers["Location"]


@contextlib.contextmanager
def running_provider():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with (
        mock.patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"),
        run_server_in_thread(require_client_registration=True, require_nonce=True) as server,
    ):
        url = f"http://localhost:{server.server_port}"
        with httpx.Client(base_url=url, trust_env=False) as http:
            yield Provider(url, http)
