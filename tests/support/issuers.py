"""A CI system's OIDC issuer on loopback, which also hands out tokens as GitHub's runners do."""

import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

SUBJECT = "repo:acme/shop:ref:refs/heads/main"
RUNNER_TOKEN = "runner-token"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, asked = self.server, urlsplit(self.path)
        issuer.asked.append(asked.path)
        status = issuer.status
        if asked.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(issuer.key.public_key(), as_dict=True)
            body = {"keys": [key | {"kid": issuer.kid, "alg": "RS256", "use": "sig"}]}
        elif asked.path == "/token":
            body = {"value": issuer.token(aud=parse_qs(asked.query)["audience"][0])}
            status = status if self.headers["Authorization"] == f"Bearer {RUNNER_TOKEN}" else 401
        else:  # with no endpoints for signing in
            body = {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.asked, self.status = f"http://127.0.0.1:{self.server_port}", [], 200
        self.rotate()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def rotate(self):
        self.key, self.kid = rsa.generate_private_key(65537, 2048), uuid.uuid4().hex

    def token(self, key=None, algorithm="RS256", **claims):
        now = int(time.time())
        usual = {"iss": self.url, "sub": SUBJECT, "aud": "hookgate", "jti": uuid.uuid4().hex}
        usual |= {"iat": now, "nbf": now, "exp": now + 3000, "run_id": "42"}
        claims = {name: value for name, value in (usual | claims).items() if value is not None}
        key = None if algorithm == "none" else key or self.key
        return jwt.encode(claims, key, algorithm, {"kid": self.kid})
