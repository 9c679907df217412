"""Holds a call while people decide. Every way out but an approval leaves it denied."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import msgspec
from django.utils import timezone

from approvals.decision.inputs import Caller, Hook
from approvals.decision.outcome import ALLOWED, Decision, Hold, after_hold, deny_unjudged
from approvals.gate.database import Database, DatabaseAway
from approvals.gate.hold.room import WaitingRoom, Wake
from approvals.gate.http.asgi import Receive
from approvals.gate.http.refusals import BAD_TOKEN
from approvals.gate.limits.limiter import Busy
from approvals.gate.limits.memory import BodyMemory
from approvals.gate.recorder import log_fault
from approvals.gate.request import Request
from approvals.gate.snapshot import Snapshots
from approvals.holds import exceptions
from approvals.holds.approval_requests import (
    Standing,
    Status,
    collect,
    request_approval,
    stop_waiting,
)
from approvals.holds.common import Person
from approvals.holds.models import Approval
from approvals.holds.notifications.announcements import link_to
from policies.engine.verdicts import Hit, Outcome
from policies.packs.checks import CHECKS

#: Long enough for a burst of requests to be opened one after another.
OPEN_SECONDS = 30
COLLECT_SECONDS, SPEND_SECONDS = 3, 1.5
_COPIED = ("rule", "service", "client", "host", "session", "workspace", "tool", "summary")

_RETRY = (
    "The request stays open, and exactly the same call will pass once it is approved."
    " Tell the developer, and go on with other work meanwhile."
)
_ANSWERED = (Status.APPROVED, Status.REJECTED)
_NO_ANSWER = "Hookgate's database or Redis did not answer in time."
_ENDINGS: dict[Status | Wake, str] = {
    Wake.TIMEOUT: f"Nobody has approved it yet. {_RETRY}",
    Wake.HUNG_UP: "The agent stopped waiting.",
    Wake.FULL: f"Too many calls are being held to hold this one. {_RETRY}",
    Wake.SHUTDOWN: f"It could not be held, because Hookgate is restarting. {_RETRY}",
    Wake.AWAY: "Send the same call again later.",
    Status.SPENT: "An identical call has used the approval. Send it again to ask for another.",
    Status.EXPIRED: "The request has expired or was withdrawn. Send the call again to ask anew.",
    Status.TOO_MANY: "Too many of this person's requests are waiting to open another.",
}


class Holder:
    """Does what a call can need the database for: an approval, or the use of an exception."""

    def __init__(self, snapshots: Snapshots, room: WaitingRoom, memory: BodyMemory) -> None:
        self._requests = Database("requests", lanes=3)
        # Apart from the other, so that a decided call never queues behind new requests.
        self._decisions = Database("decisions", lanes=2)
        self._snapshots, self._room, self._memory = snapshots, room, memory
        self._departures: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        if self._departures:
            await asyncio.wait(self._departures, timeout=1)
        for late in self._departures:
            late.cancel()
        await asyncio.gather(self._requests.close(), self._decisions.close())

    async def hold(
        self,
        request: Request,
        hook: Hook,
        held: Decision,
        decide_again: Callable[[Caller], Awaitable[Decision]],
        receive: Receive,
    ) -> Decision:
        """Wait for people, and give the call's last decision."""
        assert held.hold is not None
        org_id, wanted = request.caller.org_id, _approval_for(request, hook, held.hold)
        standing, wake, cause = Standing(Status.WAITING), Wake.DECIDED, _NO_ANSWER
        hang_up = asyncio.create_task(_hang_up(receive))
        try:
            seconds = min(OPEN_SECONDS, request.time_left)
            asked = wanted, held.hold.keys[1:]
            standing = await self._requests.change(org_id, seconds, request_approval, *asked)
            while standing.status == Status.WAITING and standing.approval_id:
                self._memory.release(request)  # the waiting room has limits of its own
                wake = await self._room.wait(request, standing.approval_id, hang_up)
                if wake == Wake.DECIDED:  # whatever came before the decision must be known
                    await self._snapshots.settled(min(1, request.time_left / 2), org_id)
                elif wake != Wake.CHANGED:
                    break
                newer = await self._newer(request, hook, decide_again)
                if newer and (overruling := _overruling(held, newer)):
                    noted = _noted(standing, "overruled")
                    return after_hold(request.caller, hook, *overruling, noted)
                allowed = newer is not None and _is_allowed(request.caller, held, newer)
                if wake == Wake.DECIDED or allowed:
                    seconds = min(COLLECT_SECONDS, request.time_left)
                    given = (org_id, standing.approval_id)
                    standing = await self._decisions.change(org_id, seconds, collect, *given)
                    # What people said of this very call comes first.
                    if newer and allowed and standing.status not in _ANSWERED:
                        held = msgspec.structs.replace(held, verdict=newer.verdict)
                        return after_hold(request.caller, hook, held, [], _noted(standing, ALLOWED))
        except DatabaseAway as error:
            wake, cause = Wake.AWAY, str(error)
        except (Busy, TimeoutError):
            wake, cause = (
                Wake.AWAY,
                "The policy changed, and it could not be checked again in time.",
            )
        except Exception as error:  # not `on_error`'s to decide: a rule has stopped the call
            log_fault(error)
            wake, cause = Wake.AWAY, "Hookgate failed, and its log says why."
        finally:
            hang_up.cancel()
            if wanted.waiters and standing.status == Status.WAITING and standing.approval_id:
                # The answer must not wait for this.
                departure = asyncio.create_task(self._depart(org_id, standing.approval_id))
                self._departures.add(departure)
                departure.add_done_callback(self._departures.discard)
        ending = wake if standing.status == Status.WAITING else standing.status
        remarks = [f"It could not be held. {cause}"] if ending == Wake.AWAY else []
        remarks += _remarks(request, hook, standing, ending)
        return after_hold(
            request.caller, hook, held, remarks, _noted(standing, ending.name.lower())
        )

    async def _depart(self, org_id: UUID, approval_id: UUID) -> None:
        with suppress(DatabaseAway):  # it then reads as waiting until its hold would have ended
            await self._requests.change(org_id, OPEN_SECONDS, stop_waiting, org_id, approval_id)

    async def spend(self, request: Request, decision: Decision) -> bool:
        """Count a use of each of the call's exceptions. False if one has ended meanwhile."""
        caller, who, ids = request.caller, request.caller.identity, decision.exceptions
        given = (caller.org_id, ids, Person(who.person_id, who.person), decision.record.session)
        seconds = min(SPEND_SECONDS, request.time_left / 2)
        try:
            return await self._requests.change(caller.org_id, seconds, exceptions.spend, *given)
        except Exception:  # whatever it was, a limit that cannot be kept is not waived
            granted = caller.overrides.exceptions
            return not any(one.limited for one in granted if one.exemption.id in ids)

    async def _newer(
        self, request: Request, hook: Hook, decide_again: Callable[[Caller], Awaitable[Decision]]
    ) -> Decision | None:
        """The call's decision as it would be now, if anything that bears on it has changed."""
        caller = self._snapshots.now(request.caller)
        if caller is request.caller:
            return None
        if caller is None:
            denial = Hit(BAD_TOKEN.rule, Outcome.DENY, BAD_TOKEN.reason)
            return deny_unjudged(request.caller, hook, request.at, denial)
        earlier, request.caller = request.caller, caller
        if caller.policy is earlier.policy and caller.overrides == earlier.overrides:
            return None  # something else has changed, such as a token
        return await decide_again(caller)


def _overruling(held: Decision, newer: Decision) -> tuple[Decision, list[str]] | None:
    """A denial, and remarks on it, if something newer than the call forbids it."""
    if newer.hold and held.hold and set(newer.hold.demands) - set(held.hold.demands):
        return newer, ["The policy changed while it was held. Send the call again."]
    binding = newer.verdict.binding if newer.verdict else None
    # A check's denial does not count, since its changes to the session are not stored.
    denied = binding and binding.outcome == Outcome.DENY and binding.rule not in CHECKS
    return (newer, []) if denied else None


def _is_allowed(caller: Caller, held: Decision, newer: Decision) -> bool:
    """Whether allowances for its session now let the call past all that held it."""
    used = newer.verdict.exempted if newer.verdict and not newer.hold else ()
    grants = [one for one in caller.overrides.exceptions if one.exemption.id in used]
    allowed = {demand for one in grants for demand in one.demands}
    return held.hold is not None and set(held.hold.demands) <= allowed


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _approval_for(request: Request, hook: Hook, hold: Hold) -> Approval:
    caller, record = request.caller, hold.record
    marks = {"truncated": hook.event.truncated, "redacted": bool(record.secrets)}
    return Approval(
        organization_id=caller.org_id,
        team_id=caller.identity.team_id,
        person_id=caller.identity.person_id,
        key=hold.keys[0],
        demands=msgspec.to_builtins(hold.demands),
        body=msgspec.json.encode(msgspec.json.decode(record.payload) | marks).decode(),
        private=caller.metadata_only,
        held_until=timezone.now() + timedelta(seconds=request.hold_left),
        waiters=int(request.hold_left > 0),
        **{name: getattr(record, name) for name in _COPIED},
    )


def _remarks(request: Request, hook: Hook, standing: Standing, ending: Status | Wake) -> list[str]:
    """What the model is told of how the hold ended."""
    by = " and ".join(standing.by)
    note = f" Their note: {standing.note}" if standing.note else ""
    if ending == Status.APPROVED:
        return [f"{by} approved this call.{note}"] if note else []
    if ending == Status.REJECTED:
        remarks = [f"{by} rejected it, so do not send it again.{note}"]
    elif hook.event.truncated and _RETRY in _ENDINGS[ending]:
        remarks = ["Its input arrived cut short. Send it in smaller pieces instead."]
    else:
        remarks = [_ENDINGS[ending]]
    if standing.approval_id:
        remarks.append(f"Request: {link_to(request.caller.org, 'approvals', standing.approval_id)}")
    return remarks


def _noted(standing: Standing, state: str) -> dict[str, str] | None:
    """What the record says of the request, if one was opened."""
    return {"id": str(standing.approval_id), "state": state} if standing.approval_id else None
