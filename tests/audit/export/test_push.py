import base64
import hmac
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import UUID

import pytest

from audit import clock
from audit.export import siem as push
from audit.models import Destination, Record
from policies.tenants.destinations import add_destination, retry_now
from tests.support.hooks import AWS_KEY
from tests.support.receivers import Receiver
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
    assert push.destinations_due() == {}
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


class Splunk(Receiver):
    """A collector whose token has indexer acknowledgement, behind a sticky load balancer."""

    def __init__(self):
        super().__init__()
        self.headers = {"Set-Cookie": "indexer=7; Path=/"}
        self.batches, self.indexed = [], set()

    def answer(self, path, headers, body):
        if not headers["X-Splunk-Request-Channel"]:
            return 400, b'{"text": "Data channel is missing", "code": 10}'
        UUID(headers["X-Splunk-Request-Channel"])
        if path == "/services/collector/ack":
            known = self.indexed if headers["Cookie"] == "indexer=7" else set()
            acks = {ack_id: ack_id in known for ack_id in json.loads(body)["acks"]}
            self.indexed -= set(acks)  # it says so only once
            return 200, json.dumps({"acks": acks}).encode()
        self.batches.append([json.loads(line)["event"]["seq"] for line in body.splitlines()])
        return 200, json.dumps({"text": "Success", "ackId": len(self.batches) - 1}).encode()


@pytest.fixture
def splunk(settings, owner):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    with Splunk() as server:
        add_destination(owner, kind="splunk", url=server.url, format="jsonl", secret="made-up")
        server.start = Destination.objects.get().seq
        yield server


def state():
    Destination.objects.update(due_at=clock.now())
    drain()
    return Destination.objects.values_list("seq", "error").get()


@pytest.mark.fault
def test_a_record_counts_as_pushed_once_splunk_has_indexed_it_and_all_before(owner, splunk):
    assert state() == (splunk.start, "")
    record = store(owner)
    splunk.indexed = {1}
    assert state() == (splunk.start, "")
    splunk.indexed.add(0)
    assert state() == (record.seq, "")
    assert splunk.batches == [[record.seq - 1], [record.seq]]


@pytest.mark.fault
def test_what_splunk_never_acknowledges_is_shown_and_sent_again(splunk, monkeypatch):
    state()
    later = clock.now() + push.ACK_LOST
    monkeypatch.setattr(clock, "now", lambda: later)
    assert "has not acknowledged" in state()[1]
    splunk.indexed = {1}
    assert state() == (splunk.start + 1, "")
    assert splunk.batches == [[splunk.start + 1]] * 2


def test_an_id_that_a_restarted_splunk_gives_again_proves_nothing(owner, splunk):
    state()
    splunk.batches, splunk.indexed, record = [], {0}, store(owner)
    assert state() == (splunk.start, f"{splunk.url} lost track of records. They are resent.")
    state()
    assert splunk.batches[-1] == [record.seq - 1, record.seq]


@pytest.mark.fault
def test_splunks_own_error_is_shown_without_secrets_and_its_wait_is_kept(splunk):
    said = json.dumps({"text": f"Server is busy\0 made-up {AWS_KEY} {'x' * 5000}", "code": 9})
    splunk.answer, splunk.headers = lambda *_: (503, said.encode()), {"Retry-After": "600"}
    error = state()[1]
    assert "status 503: Server is busy" in error and len(error) < 300
    assert "made-up" not in error and AWS_KEY not in error
    assert Destination.objects.get().due_at > clock.now() + timedelta(seconds=500)


@pytest.mark.fault
def test_another_secret_key_leaves_the_push_to_a_right_worker(splunk, settings, caplog):
    before = Destination.objects.values().get()
    settings.SECRET_KEY = "another" * 8
    drain()
    assert Destination.objects.values().get() == before
    assert "HOOKGATE_SECRET_KEY" in caplog.text
