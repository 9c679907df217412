"""Sends calls: as fast as they are answered, or at a steady rate."""

import contextlib
import gc
import http.client
import itertools
import multiprocessing
import re
import select
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.bench.speed import calls
from tests.support.programs import find_program

CONNECTIONS = 32


@dataclass
class Target:
    port: int
    path: str
    #: Sessions take these in turn.
    tokens: list[str]
    folder: Path
    #: What a body is put in.
    envelope: str = "{}"

    def forms(self, templates):
        before, _, after = self.envelope.partition("{}")
        return [before + template + after for template in templates]

    def request(self, forms, number):
        body = calls.body(forms, number)
        token = self.tokens[calls.session_of(number) % len(self.tokens)]
        return (
            f"POST {self.path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        ).encode() + body


def flood(target, templates, seconds):
    """Gives the number of calls that wrk had answered."""
    forms, tokens = target.folder / "forms", target.folder / "tokens"
    forms.write_text("\n".join(target.forms(templates)))
    tokens.write_text("\n".join(target.tokens))
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "30s"]
    script = ["-s", Path(__file__).with_name("flood.lua")]
    numbers = calls.first_number(), calls.SESSIONS, calls.CALLS_PER_SESSION
    given = [forms, tokens, *map(str, numbers)]
    url = f"http://127.0.0.1:{target.port}{target.path}"
    command = [find_program("wrk"), *options, *script, url, "--", *given]
    report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    assert "Socket errors" not in report, report
    return int(re.search(r"(\d+) requests in", report)[1])


def steady(target, templates, rate, seconds):
    """Each call's milliseconds, counted from when it was due, so that a stall hides nothing.

    No call waits for another: if every connection is busy, one more is opened.
    """
    forms, first = target.forms(templates), calls.first_number()
    requests = [target.request(forms, first + n) for n in range(int(rate * seconds))]
    times, waiting = [], {}
    with contextlib.ExitStack() as stack:

        def connect():
            line = stack.enter_context(socket.create_connection(("127.0.0.1", target.port)))
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return line

        idle = [connect() for _ in range(CONNECTIONS)]
        gc.disable()
        stack.callback(gc.enable)
        start, sent = time.perf_counter() + 0.1, 0
        while len(times) < len(requests):
            due = start + sent / rate
            # `select` wakes to the microsecond, but cannot watch many more connections than this.
            may_send = sent < len(requests) and len(waiting) < 900
            if may_send and time.perf_counter() >= due:
                line = idle.pop(0) if idle else connect()
                line.sendall(requests[sent])
                waiting[line], sent = (due, b""), sent + 1
                continue
            wait = max(due - time.perf_counter(), 0) if may_send else 30
            ready = select.select(list(waiting), [], [], wait)[0]
            assert ready or may_send, "no answer came in 30 s"
            for line in ready:
                due, answer = waiting.pop(line)
                more = line.recv(65536)
                assert more, "the server hung up"
                if _is_whole(answer := answer + more):
                    times.append((time.perf_counter() - due) * 1000)
                    idle.append(line)
                else:
                    waiting[line] = due, answer
    return times


def _is_whole(answer):
    head, gap, body = answer.partition(b"\r\n\r\n")
    if not gap:
        return False
    assert head.startswith(b"HTTP/1.1 200"), answer
    return len(body) >= int(re.search(rb"(?i)content-length: (\d+)", head)[1])


@contextlib.contextmanager
def uploading(target, senders=2):
    """Others send large bodies meanwhile, each as soon as its last is answered.

    Gives the count of those answered.
    """
    stop, answered = multiprocessing.Event(), multiprocessing.Value("i", 0)
    given = (target, calls.large_bodies(), stop, answered)
    others = [multiprocessing.Process(target=_upload, args=given) for _ in range(senders)]
    for other in others:
        other.start()
    try:
        yield answered
    finally:
        stop.set()
        for other in others:
            other.join()
    assert not any(other.exitcode for other in others), "a large body was not judged"


def _upload(target, bodies, stop, answered):
    line = http.client.HTTPConnection("127.0.0.1", target.port, timeout=60)
    for body in itertools.cycle(bodies):
        if stop.is_set():
            return
        line.request("POST", target.path, body, {"Authorization": f"Bearer {target.tokens[0]}"})
        response = line.getresponse()
        answer = response.read()
        assert response.getheader("Hookgate-Decision") and b"rule gate." not in answer, answer
        with answered.get_lock():
            answered.value += 1


@contextlib.contextmanager
def browsing(target, token):
    """One person lists decisions meanwhile and another exports CSV, each without a pause.

    Gives the count of lists, and of exported bytes.
    """
    stop, counts = multiprocessing.Event(), [multiprocessing.Value("q", 0) for _ in "ab"]
    work = zip(("decisions", "trail/export.csv"), counts, (False, True), strict=True)
    people = [
        multiprocessing.Process(target=_browse, args=(target, token, stop, *one)) for one in work
    ]
    for person in people:
        person.start()
    try:
        yield counts
    finally:
        stop.set()
        for person in people:
            person.join()
    assert not any(person.exitcode for person in people), "a page was not served"


def _browse(target, token, stop, path, count, in_bytes):
    line = http.client.HTTPConnection("127.0.0.1", target.port, timeout=60)
    while not stop.is_set():
        line.request(
            "GET", f"/api/v1/orgs/acme/{path}", headers={"Authorization": f"Bearer {token}"}
        )
        response = line.getresponse()
        assert response.status == 200, response.read()
        while not stop.is_set() and (piece := response.read(65536)):
            count.value += len(piece) * in_bytes
        count.value += not in_bytes
