import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from audit import push
from audit.models import Destination, Record
from policies.destinations import add_destination, retry_now
from tests.support.records import store


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = 413 if body.count(b"\n") > self.server.most else self.server.status
        if status == 200:
            self.server.taken.append((self.path, self.headers, body))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def siem(settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        server.status, server.most, server.taken = 200, 2, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def drain():
    for id in push.destinations_due():
        while push.push(id):
            pass


def test_a_webhook_is_signed_and_resumes_after_an_outage(owner, siem):
    url = f"{siem.url}/path-token"
    made, secret = add_destination(owner, kind="webhook", url=url, format="jsonl", history=True)
    drain()
    siem.status = 503
    store(owner), store(owner), store(owner)
    drain()
    assert "status 503" in Destination.objects.get().error
    assert push.destinations_due() == []
    siem.status = 200
    retry_now(made, actor=owner)
    drain()
    sent = b"".join(body for *_, body in siem.taken)
    assert [json.loads(line)["seq"] for line in sent.splitlines()] == [
        *range(1, Record.objects.count() + 1)
    ]
    _, headers, body = siem.taken[-1]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = base64.b64encode(hmac.digest(base64.b64decode(secret[6:]), signed, "sha256"))
    assert headers["webhook-signature"] == f"v1,{expected.decode()}"
    for hidden in (secret, "path-token"):
        assert hidden not in str(Destination.objects.values()) + sent.decode()


def test_splunk_gets_its_envelope_and_token(owner, siem):
    add_destination(owner, kind="splunk", url=siem.url, format="ocsf", secret="made-up")
    record = store(owner)
    drain()
    ((path, headers, body),) = siem.taken
    assert (path, headers["Authorization"]) == ("/services/collector/event", "Splunk made-up")
    last = json.loads(body.splitlines()[-1])
    assert last["event"]["metadata"]["uid"] == str(record.id)
    assert last["time"] == pytest.approx(record.at.timestamp(), abs=0.001)
