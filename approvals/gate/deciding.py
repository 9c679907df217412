"""The way of one call from a known caller: read, judge, hold, record, answer."""

from approvals.clients.events import PRE_TOOL, Event, Malformed
from approvals.gate import faults
from approvals.gate.asgi import Receive, Response
from approvals.gate.holding import Holder
from approvals.gate.judging import Judge, Judged
from approvals.gate.metering import Unfinished
from approvals.gate.reading import foregone, read_event
from approvals.gate.recording import NAME_LENGTH, redactor_for
from approvals.gate.refusals import malformed
from approvals.gate.requests import Request
from approvals.gate.responding import refuse, respond
from approvals.holds.exceptions import spend
from approvals.holds.overrides import Excused
from approvals.holds.steps import Person
from audit.entries import column_text
from audit.journal import Journal
from policies.engine.verdicts import Outcome

SPEND_SECONDS = 1.5


class Decider:
    def __init__(self, judge: Judge, holder: Holder, journal: Journal) -> None:
        self.judge = judge
        self.holder = holder
        self.journal = journal

    async def decide(
        self, request: Request, body: bytes, workspace: str, receive: Receive
    ) -> Response:
        try:
            event = await request.compute(read_event, request, body, workspace)
        except Malformed as error:
            return refuse(self.journal, request, malformed(str(error)), body)
        judged = Judged(event.workspace or event.cwd)
        try:
            if denial := foregone(request, event):
                judged.verdict = faults.verdict_of(denial)
            elif event.name == PRE_TOOL:
                judged = await self._settle(request, event, receive)
            else:
                judged = await self.judge.judge(request, event)
        except Unfinished as unfinished:  # padding a call until its hook times out must not run it
            faults.deny(request, judged, unfinished.why)
        except Exception as error:
            faults.note_fault(request, event, judged, error)
        return await request.compute(respond, self.journal, request, event, judged)

    async def _settle(self, request: Request, event: Event, receive: Receive) -> Judged:
        """Settle the call with the caller's exceptions, and again without any that has ended.

        An exception is used only by a call that goes on to run.
        """
        caller = request.caller
        offered: list[Excused] = []
        if caller.overrides.exceptions:
            offered = caller.overrides.current_exceptions(caller.policy.settings.dry_run)
        while True:
            request.exemptions = tuple([one.exemption for one in offered]) if offered else ()
            judged = await self.judge.judge(request, event)
            if judged.verdict and judged.verdict.hits:
                await self.holder.hold(request, event, judged, receive)
            ids = judged.verdict.exempted if judged.verdict else []
            if not ids or _is_blocked(request, judged):
                return judged
            used = [one for one in offered if one.exemption.id in ids]
            if await self._spend(request, event, used):
                judged.extra["exceptions"] = ids
                return judged
            offered = [one for one in offered if one not in used]

    async def _spend(self, request: Request, event: Event, used: list[Excused]) -> bool:
        caller, who = request.caller, request.caller.identity
        ids, person = [one.exemption.id for one in used], Person(who.person_id, who.person)
        seconds = min(SPEND_SECONDS, request.time_left / 2)
        try:
            session = column_text(redactor_for(caller).derived(event.session), NAME_LENGTH)
            given = (caller.org_id, ids, person, session)
            return await self.holder.database.change(caller.org_id, seconds, spend, *given)
        except Exception:  # whatever it was, a limit that cannot be kept is not waived
            return not any(one.limited for one in used)


def _is_blocked(request: Request, judged: Judged) -> bool:
    binding = judged.verdict.binding if judged.verdict else None
    if binding is None or judged.approved:
        return False
    prompts = binding.outcome == Outcome.ASK and request.client.ENFORCES_ASK
    return binding.outcome.stops and not prompts
