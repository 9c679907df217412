"""Plays sessions against a gate in this process, as Claude Code would send them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID, uuid4

import httpx2
import msgspec
from django.test import override_settings

from approvals.gate.app import Gate
from approvals.gate.http.forwarding import no_pages
from approvals.sessions.stores import LocalStore
from audit.ingest.entries import Entry, first_id_at, to_microseconds
from audit.ingest.journal import Journal
from audit.ingest.shipper import Shipper
from deploy.demo.script import Person, ToolCall

PAUSE = timedelta(seconds=7)


class DatedJournal(Journal):
    """Dates records in the past, so that the charts have something to show."""

    moment: datetime | None = None

    def append(self, entry: Entry) -> None:
        if self.moment:
            self.moment += PAUSE
            id = UUID(int=first_id_at(self.moment).int | entry.id.int % 2**80)
            entry = msgspec.structs.replace(entry, id=id, at=to_microseconds(self.moment))
        super().append(entry)


class Agents:
    def __init__(self, runner: asyncio.Runner, folder: Path, tokens: dict[Person, str]) -> None:
        self._run, self._tokens = runner.run, tokens
        self.gate = Gate(no_pages, folder, LocalStore(), 0, 0)
        self.gate.recorder.journal.close()
        self.gate.recorder.journal = self._journal = DatedJournal(folder / "journal")
        self._shipper = Shipper(folder / "journal", lambda org_id: None)
        self._http = httpx2.AsyncClient(transport=httpx2.ASGITransport(self.gate))  # type: ignore[arg-type]

    def work(
        self, person: Person, prompt: str, calls: list[ToolCall], at: datetime | None = None
    ) -> list[UUID]:
        """Play one session, starting now or `at`, and return the ids of its calls' decisions."""
        self._journal.moment = at
        return self._run(self._session(person, prompt, calls))

    def ship(self) -> None:
        while self._shipper.ship():
            pass

    async def _session(self, person: Person, prompt: str, calls: list[ToolCall]) -> list[UUID]:
        common = {"session_id": str(uuid4()), "cwd": workspace_of(person)}
        headers = {
            "Authorization": f"Bearer {self._tokens[person]}",
            "Hookgate-Host": f"{person.name}-laptop",
        }

        async def send(event: str, **fields: Any) -> httpx2.Response:
            body = {"hook_event_name": event, **common, **fields}
            answer = await self._http.post(
                "http://gate/v1/hooks/claude", json=body, headers=headers
            )
            return answer.raise_for_status()

        await send("SessionStart", source="startup")
        await send("UserPromptSubmit", prompt=prompt)
        decisions = []
        for scripted in calls:
            call = {
                "tool_name": scripted.tool,
                "tool_input": scripted.input,
                "tool_use_id": uuid4().hex,
            }
            answer = await send("PreToolUse", **call)
            if "(rule facts." in answer.text:  # it asks for facts once, and lets the retry pass
                call["tool_use_id"] = uuid4().hex
                answer = await send("PreToolUse", **call)
            decisions.append(UUID(answer.headers["Hookgate-Decision"]))
            told = answer.json().get("hookSpecificOutput", {}).get("permissionDecision")
            if told not in ("deny", "ask"):
                await send("PostToolUse", **call, tool_response=scripted.output)
        await send("Stop")
        await send("SessionEnd", reason="other")
        return decisions


def workspace_of(person: Person) -> str:
    return f"/home/{person.name}/{person.team}"


@contextmanager
def agents_with(tokens: dict[Person, str]) -> Iterator[Agents]:
    """Agents with a gate of their own. A held call is answered at once, and stays in the inbox."""
    with (
        TemporaryDirectory() as folder,
        asyncio.Runner() as runner,
        override_settings(HOOKGATE_HOLD_SECONDS=0),
    ):
        agents = Agents(runner, Path(folder), tokens)
        runner.run(agents.gate.start())
        try:
            runner.run(agents.gate.poller.catch_up(30))
            yield agents
        finally:
            runner.run(agents.gate.stop())
        agents.ship()
