"""The gate's side: starts annex processes when they are wanted, and hands calls to them."""

import asyncio
import logging
import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from django.conf import settings

from approvals.gate.annex import messages
from approvals.gate.annex.messages import LENGTH, Attempt, Concluded, Declined, Lookup
from approvals.gate.judging import Judge, Judged
from approvals.gate.requests import Request
from approvals.sessions.bulletins import Board
from approvals.sessions.stores import Changes
from policies.effective import OrgPolicy

log = logging.getLogger(__name__)

#: A larger body goes to an annex, if one is free.
ANNEX_BYTES = 256 * 1024
MOST = 2
IDLE_SECONDS = 600
#: How long one has to start, and to reply before the gate takes the call back.
START_SECONDS, REPLY_SECONDS = 60, 10
#: After one could not be started.
REST_SECONDS = 30
_LOST = (OSError, EOFError, RuntimeError, pickle.PickleError)


class Annex:
    def __init__(self, process: asyncio.subprocess.Process, bulletins: Board) -> None:
        assert process.stdin and process.stdout
        self.process, self._writer, self._reader = process, process.stdin, process.stdout
        self._bulletins = bulletins
        self.idling: asyncio.TimerHandle | None = None

    async def ask(self, message: object, body: Sequence[bytes] = ()) -> Any:
        for piece in (messages.framed(message), *body):
            self._writer.write(piece)
            await self._writer.drain()
        (size,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
        reply = pickle.loads(await self._reader.readexactly(size))
        if isinstance(reply, Declined):
            raise reply
        return await self.ask(self._bulletins.get(*reply)) if isinstance(reply, Lookup) else reply

    def tell(self, message: object) -> None:
        with suppress(*_LOST):
            self._writer.write(messages.framed(message))

    def end(self) -> None:
        if self.idling:
            self.idling.cancel()
        with suppress(ProcessLookupError):
            self.process.kill()
        self._writer.close()


class _Elsewhere:
    """A call that an annex holds, as the judge sees it."""

    keys: list[str]
    queue: str
    last: Concluded

    def __init__(self, annex: Annex, request: Request) -> None:
        self._annex, self._request = annex, request

    async def open(self, body: list[bytes], workspace: str) -> None:
        self.keys, self.queue = await self._ask(_opening(self._request, workspace), body)

    async def attempt(self, stored: dict[str, bytes], away: bool) -> tuple[Judged, Changes]:
        self.last = await self._ask(Attempt(stored, away))
        return Judged(""), self.last.changes

    async def _ask(self, message: object, body: Sequence[bytes] = ()) -> Any:
        """A stuck annex must leave the gate time to answer by itself."""
        async with asyncio.timeout(min(self._request.time_left / 2, REPLY_SECONDS)):
            return await self._annex.ask(message, body)


class Annexes:
    """No call waits for one. While none is free, the gate works in a thread."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self.most = judge, 0
        self.living: set[Annex] = set()
        self.free: list[Annex] = []
        self._starting: asyncio.Task[None] | None = None

    async def decide(self, request: Request, body: list[bytes], workspace: str) -> Concluded | None:
        """The record and the answer, or None if the gate has to work them out itself."""
        for ended in [one for one in self.free if one.process.returncode is not None]:
            self._end(ended)
        if not self.free:
            if len(self.living) < self.most and (not self._starting or self._starting.done()):
                self._starting = asyncio.create_task(self._start())
            return None
        annex, in_step = self.free.pop(), False
        if annex.idling:
            annex.idling.cancel()
        try:
            case = _Elsewhere(annex, request)
            await case.open(body, workspace)
            await self._judge.settle(case)
            annex.tell(None)
            in_step = True
            return case.last
        except Declined:
            in_step = True
        except _LOST as error:
            log.warning("An annex was given up on, and the gate takes its call: %r", error)
        finally:
            if in_step:
                self._rest(annex)
            else:
                self._end(annex)
        return None

    async def close(self) -> None:
        self.most = 0
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        for annex in list(self.living):
            self._end(annex)
            await annex.process.wait()

    async def _start(self) -> None:
        annex = None
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __package__),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
            )
            self.living.add(annex := Annex(process, self._judge.bulletins))
            told = {name: getattr(settings, name) for name in messages.SETTINGS}
            await asyncio.wait_for(annex.ask(told), START_SECONDS)
            self._rest(annex)
        except _LOST as error:
            log.error("No annex could be started, so large calls may slow small ones: %r", error)
            if annex:
                self._end(annex)
            await asyncio.sleep(REST_SECONDS)

    def _rest(self, annex: Annex) -> None:
        annex.idling = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, annex)
        self.free.append(annex)

    def _end(self, annex: Annex) -> None:
        self.living.discard(annex)
        with suppress(ValueError):
            self.free.remove(annex)
        annex.end()


def _opening(request: Request, workspace: str) -> messages.Opening:
    caller, who = request.caller, request.caller.identity
    whole = caller.snapshot.policy
    team = whole.teams[who.team_id]
    sets = {layer.set_name: whole.sets[layer.set_name] for layer in team.layers}
    policy: OrgPolicy = msgspec.structs.replace(whole, sets=sets, teams={who.team_id: team})
    org = msgspec.structs.replace(
        caller.snapshot, policy=policy, overrides=caller.overrides, identities={}
    )
    return messages.Opening(
        *(request.client.NAME, org, who, request.host, workspace),
        *(request.size, request.id, request.at, request.started),
    )
