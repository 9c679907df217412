"""A steady load that remembers every answer, and the count of what became of them."""

import http.client
import itertools
import json
import threading
import time
from collections import Counter
from dataclasses import dataclass
from uuid import uuid4

from tests.support.hooks import AWS_KEY, FORBIDDEN, bash, post
from tests.support.programs import eventually

AGENTS, CALLS_A_SECOND, LONGEST_SECONDS = 4, 100, 1800
#: `tests/data/review.yaml` holds it, and nobody approves.
HELD = "touch held"


@dataclass
class Call:
    #: The one in force when the call ended.
    fault: str
    id: str
    forbidden: bool
    leaks: bool
    seconds: float = 0
    answered: bool = False
    denied: bool = False
    record: str | None = None


class Load:
    """As a proxy does, it tries the other gate when one refuses to connect, and only then."""

    def __init__(self, token, ports):
        self.token, self.ports = token, ports
        self.fault, self.calls = "none", []
        self._stop = threading.Event()
        kinds = [["ls", FORBIDDEN, "git status", FORBIDDEN] * 2 + [None]] * AGENTS + [[HELD]]
        self._agents = [threading.Thread(target=self._work, args=one) for one in enumerate(kinds)]

    def __enter__(self):
        for agent in self._agents:
            agent.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for agent in self._agents:
            agent.join()

    def goes_on(self, calls=30):
        """Wait until this many more calls have been answered."""
        start = len(self.calls)
        eventually(lambda: sum(call.answered for call in self.calls[start:]) >= calls, 90)

    def _work(self, number, commands):
        session, ends = str(uuid4()), time.monotonic() + LONGEST_SECONDS
        for turn, command in enumerate(itertools.cycle(commands), number):
            call = Call("", str(uuid4()), command in (FORBIDDEN, HELD), command is None)
            names = {"session": session, "tool_use_id": call.id}
            if call.leaks:  # gives the worker something to find
                body = post("Bash", {"command": "env"}, AWS_KEY, **names | {"session": call.id})
            else:
                body = bash(command, **names)
            started = time.monotonic()
            self._send(call, json.dumps(body), turn, 2 if command == HELD else 60)
            call.fault, call.seconds = self.fault, time.monotonic() - started
            self.calls.append(call)
            if self._stop.wait(AGENTS / CALLS_A_SECOND - call.seconds) or started > ends:
                return

    def _send(self, call, body, turn, timeout):
        headers = {"Authorization": f"Bearer {self.token}", "Hookgate-Timeout": str(timeout)}
        for step in range(len(self.ports)):
            port = self.ports[(turn + step) % len(self.ports)]
            gate = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            try:
                gate.request("POST", "/v1/hooks/claude", body.encode(), headers)
                response = gate.getresponse()
                text = response.read()
            except ConnectionRefusedError:
                continue
            except (OSError, http.client.HTTPException):
                return
            finally:
                gate.close()
            call.answered, call.record = True, response.getheader("Hookgate-Decision")
            call.denied = response.status == 200 and b'"permissionDecision":"deny"' in text
            return


def count(calls, records):
    """For each fault, what became of its calls. `records` are the lines of an export."""
    stored = {record["id"] for record in records}
    copies = Counter(record.get("call_id") for record in records)
    table = {}
    for call in calls:
        row = table.setdefault(call.fault, Counter())
        row["answered"] += call.answered
        row["missing"] += call.answered and call.record not in stored
        row["doubled"] += copies[call.id] > 1
        row["let through"] += call.answered and call.forbidden and not call.denied
        row["wrongly denied"] += call.denied and not call.forbidden
        row["unanswered"] += not call.answered
        row["slowest ms"] = max(row["slowest ms"], round(call.seconds * 1000))
    return table
