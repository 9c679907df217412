"""Holds a call while people decide. Every way out but an approval leaves it denied."""

import asyncio
from datetime import timedelta

import msgspec
from django.utils import timezone

from approvals.clients.events import Event
from approvals.gate.asgi import Receive
from approvals.gate.database import Database, DatabaseAway
from approvals.gate.faults import log_fault
from approvals.gate.judging import Judged
from approvals.gate.metering import Unfinished, metered
from approvals.gate.recording import conclude
from approvals.gate.refusals import BAD_TOKEN
from approvals.gate.requests import Request
from approvals.gate.snapshot import Snapshots
from approvals.gate.waiting import QUERY_SECONDS, WaitingRoom, Wake
from approvals.holds.demands import Demand, demands_of
from approvals.holds.models import Approval
from approvals.holds.notifying import link_to
from approvals.holds.requesting import Standing, Status, collect, request_approval
from approvals.sessions.stores import Store
from audit.redaction import fingerprint
from policies.engine.calls import Call, SessionView
from policies.engine.rules import evaluate
from policies.engine.verdicts import Hit, Outcome

#: Long enough for a burst of requests to be opened one after another.
OPEN_SECONDS = 30

_CHANGED = "The policy changed while it was held. Send the call again."
_RETRY = (
    "The request stays open, and the same call, with exactly the same input, will pass once it"
    " is approved. Tell the developer, and go on with other work meanwhile."
)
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
    def __init__(self, snapshots: Snapshots, store: Store) -> None:
        self.database = Database("requests", lanes=3)
        # Apart from the other, so that a decision never queues behind new requests.
        self._decisions = Database("decisions", lanes=2)
        self.room = WaitingRoom(snapshots, store)
        self._snapshots = snapshots

    async def close(self) -> None:
        await self.room.close()
        await self.database.close()
        await self._decisions.close()

    async def hold(self, request: Request, event: Event, judged: Judged, receive: Receive) -> None:
        """Settle a call that needs a person, and say in `judged` how that ended."""
        demands = demands_of(judged.verdict, request.client.ENFORCES_ASK)
        if not demands:
            return
        org_id = request.caller.org_id
        standing, wake, cause = Standing(Status.WAITING), Wake.DECIDED, _NO_ANSWER
        hang_up = asyncio.create_task(_hang_up(receive))
        try:
            wanted = await request.compute(_approval_for, request, event, judged, demands)
            request.share.end_turn()
            seconds = min(OPEN_SECONDS, request.time_left)
            standing = await self.database.change(org_id, seconds, request_approval, wanted)
            request.share.release()  # the waiting room has limits of its own
            while standing.status == Status.WAITING and standing.approval_id:
                wake = await self.room.wait(request, standing.approval_id, hang_up)
                if wake == Wake.DECIDED:  # whatever came before the decision must be known
                    await self._snapshots.catch_up(min(1, request.time_left / 2))
                elif wake != Wake.CHANGED:
                    break
                if await self._overruled(request, event, judged, demands):
                    break
                if wake == Wake.DECIDED:
                    seconds = min(QUERY_SECONDS, request.time_left)
                    given = (org_id, standing.approval_id)
                    standing = await self._decisions.change(org_id, seconds, collect, *given)
        except DatabaseAway as error:
            wake, cause = Wake.AWAY, str(error)
        except Exception as error:  # not `on_error`'s to decide: a rule has stopped the call
            log_fault(error)
            wake, cause = Wake.AWAY, "Hookgate failed, and its log says why."
        finally:
            hang_up.cancel()
        if wake == Wake.AWAY and standing.status == Status.WAITING:
            judged.remarks.append(f"It could not be held. {cause}")
        _tell(request, event, judged, standing, wake)

    async def _overruled(
        self, request: Request, event: Event, judged: Judged, demands: list[Demand]
    ) -> bool:
        """Whether something newer than the call forbids it, whatever the reviewers say."""
        assert judged.verdict is not None
        caller = self._snapshots.now(request.caller)
        if caller is request.caller:
            return False
        if caller is None:
            judged.verdict.hits.insert(0, Hit(BAD_TOKEN.rule, Outcome.DENY, BAD_TOKEN.reason))
            return True
        request.caller = caller
        where = (event.cwd, judged.workspace, request.client.NAME)
        call = Call(event.tool, event.input, *where, event.mcp, event.truncated)
        view = SessionView(available=False, exemptions=request.exemptions)
        try:
            verdict = await metered(request, evaluate, caller.policy, call, view)
        except Unfinished:
            judged.remarks.append(_CHANGED)
            return True
        finally:
            request.share.release()  # a call that goes on waiting must not keep a turn
        if frozen := caller.overrides.freeze_on(event.session):
            verdict.hits.insert(0, frozen)
        binding = verdict.binding
        if set(demands_of(verdict, request.client.ENFORCES_ASK)) - set(demands):
            judged.remarks.append(_CHANGED)
        elif binding is None or binding.outcome != Outcome.DENY:
            return False
        judged.verdict = verdict
        return True


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _approval_for(
    request: Request, event: Event, judged: Judged, demands: list[Demand]
) -> Approval:
    caller, who = request.caller, request.caller.identity
    entry, _ = conclude(request, event, judged, keep_text=True)
    # Input that the client cut short could be the start of anything, so it matches no other call.
    exact = [event.tool, event.mcp, event.input, request.id if event.truncated else None]
    bound = [who.person_id, who.team_id, judged.workspace, event.cwd, exact, demands]
    content = msgspec.json.decode(entry.payload) | {
        "truncated": event.truncated,
        "redacted": bool(entry.secrets),
    }
    return Approval(
        organization_id=caller.org_id,
        team_id=who.team_id,
        person_id=who.person_id,
        key=fingerprint(str(caller.org_id), msgspec.json.encode(bound, order="sorted")),
        demands=msgspec.to_builtins(demands),
        body=msgspec.json.encode(content).decode(),
        private=caller.snapshot.policy.teams[who.team_id].metadata_only,
        held_until=timezone.now() + timedelta(seconds=request.hold_left),
        **{
            name: getattr(entry, name)
            for name in (
                "rule",
                "service",
                "client",
                "host",
                "session",
                "workspace",
                "tool",
                "summary",
            )
        },
    )


def _tell(request: Request, event: Event, judged: Judged, standing: Standing, wake: Wake) -> None:
    by = " and ".join(standing.by)
    note = f" Their note: {standing.note}" if standing.note else ""
    ending: Status | Wake = wake if standing.status == Status.WAITING else standing.status
    if ending == Status.APPROVED:
        judged.approved = True
        if note:
            judged.context = f"{judged.context}\n\n{by} approved this call.{note}".lstrip()
    elif ending == Status.REJECTED:
        judged.remarks.append(f"{by} rejected it, so do not send it again.{note}")
    elif event.truncated and _RETRY in _ENDINGS.get(ending, ""):
        judged.remarks.append("Its input arrived cut short. Send it in smaller pieces instead.")
    elif ending in _ENDINGS:
        judged.remarks.append(_ENDINGS[ending])
    if standing.approval_id:
        if ending in _ENDINGS or ending == Status.REJECTED:
            link = link_to(request.caller.org, "approvals", standing.approval_id)
            judged.remarks.append(f"Request: {link}")
        state = "overruled" if ending in (Wake.DECIDED, Wake.CHANGED) else ending.name.lower()
        judged.extra["approval"] = {"id": str(standing.approval_id), "state": state}
