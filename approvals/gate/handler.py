"""The way of one call from a known caller: read, fetch its state, decide, hold, record, answer."""

import time
from functools import partial

import msgspec
from msgspec.structs import replace

from approvals.clients.events import POST_TOOL, PRE_TOOL, PROMPT, TOOL_FAILURE, Malformed
from approvals.connect import bundle, stamp
from approvals.decision import faults, parsing
from approvals.decision.decide import decide
from approvals.decision.inputs import Caller, Hook, State
from approvals.decision.lookups import result_keys, state_keys
from approvals.decision.machine import read_header
from approvals.decision.outcome import Decision, deny_unjudged
from approvals.gate import jobs
from approvals.gate.hold.holder import Holder
from approvals.gate.http import refusals
from approvals.gate.http.asgi import Receive, Response
from approvals.gate.limits.limiter import Busy, Limiter
from approvals.gate.limits.rates import LoopTime
from approvals.gate.metrics import counters
from approvals.gate.pool import Pool
from approvals.gate.recorder import Recorder, log_fault
from approvals.gate.request import Request
from approvals.gate.results import WorkerResults
from approvals.sessions.state import IDLE_SECONDS
from approvals.sessions.stores import Store, StoreAway
from policies.engine.effects import ToolKind
from policies.engine.rules.metering import STEP, Meter
from policies.engine.tools import kind_of

#: A larger body is not even parsed on the event loop.
PARSE_BYTES = 64 * 1024
#: Reading code and paths is slow, so more of them leave the loop too. A file's text is not counted.
CODE_BYTES = 8 * 1024
#: What the rules may spend on the event loop: about 10 ms of work, or else this much CPU time.
LOOP_LIMIT, LOOP_SECONDS = 10_000 * STEP, 0.02
#: A job stops this long before the call's time is up, so that its own verdict is the answer.
WIND_UP_SECONDS = 0.1
SWAP_TRIES = 100
SETUP_BYTES = 200
_SCRIPT = bundle.version()
_FILE_TEXT = ("content", "old_string", "new_string")


class Handler:
    def __init__(
        self, store: Store, results: WorkerResults, pool: Pool, holder: Holder, recorder: Recorder
    ) -> None:
        self._store, self._results, self._pool = store, results, pool
        self._holder, self._recorder = holder, recorder
        self._loop_time = LoopTime()
        self._session_turns = Limiter(1)

    async def answer(self, request: Request, receive: Receive) -> Response:
        try:
            hook = await self._read(request)
        except Malformed as error:
            return self._recorder.refuse(request, refusals.malformed(str(error)))
        except (Busy, TimeoutError) as error:
            return self._recorder.refuse_flood(request, _refusal_for(error))
        try:
            decision = await self._settle(request, hook, receive)
        except (Busy, TimeoutError) as error:
            # Padding a call until its hook times out must not get it run.
            why = _refusal_for(error)
            denial = faults.unfinished(request.caller, hook.event, why.rule, why.reason)
            if hook.event.name != PRE_TOOL or (isinstance(error, Busy) and denial.enforced):
                return self._recorder.refuse_flood(request, why)
            decision = deny_unjudged(request.caller, hook, request.at, denial)
        except Exception as error:
            log_fault(error)
            decision = faults.undecided(request.caller, hook, request.at, error)
        return self._recorder.respond(request, hook, decision)

    async def _read(self, request: Request) -> Hook:
        if request.size <= PARSE_BYTES:
            body = b"".join(request.body)
            event, client = parsing.read_event(request.client, body, request.workspace)
        else:
            read = await self._pool.run(request, jobs.read_outline, _upload(request))
            if isinstance(read, Malformed):
                raise read
            event, client = read
        request.client = client
        hook = Hook(event, client, request.id, request.host, request.size)
        if request.setup and event.name == PROMPT:
            hook.outdated = _outdated(request)
        if request.context:
            caller, started = request.caller, time.thread_time()
            hook.context, hook.context_faults = read_header(request.context, caller.redactor())
            self._loop_time.charge(caller.org_id, time.thread_time() - started)
        return hook

    async def _settle(self, request: Request, hook: Hook, receive: Receive) -> Decision:
        """Decide, wait for people if need be, and use up the exceptions of a call that runs."""
        caller = request.caller
        if hook.event.name in (POST_TOOL, TOOL_FAILURE) and hook.event.session:
            # Every result changes the state, so those that come together would undo each other.
            async with self._session_turns.turn(state_keys(caller, hook)[0]):
                return (await self._decide_and_store(request, caller, hook))[0]
        while True:
            decision, state = await self._decide_and_store(request, caller, hook)
            if decision.hold:
                again = partial(self._decide, request, hook=hook, state=state)
                try:
                    decision = await self._holder.hold(request, hook, decision, again, receive)
                except Exception as error:  # not `on_error`'s to decide: a rule has stopped it
                    log_fault(error)
                    return decision
            if not decision.exceptions or await self._holder.spend(request, decision):
                return decision
            # One of them has ended meanwhile, so the call is decided again without them.
            caller = replace(caller, overrides=caller.overrides.without(decision.exceptions))

    async def _decide_and_store(
        self, request: Request, caller: Caller, hook: Hook
    ) -> tuple[Decision, State]:
        """Decide by the stored state, and again if another call has changed that meanwhile."""
        state = State(state_keys(caller, hook), results=self._results.by_key)
        keys = list(filter(None, state.keys))
        try:
            for _ in range(SWAP_TRIES):
                values = await self._store.read_all(keys, IDLE_SECONDS)
                state.stored = dict(zip(keys, values, strict=True))
                decision = await self._decide(request, caller, hook, state)
                if not decision.changes or await self._store.swap(decision.changes, IDLE_SECONDS):
                    return decision, state
        except StoreAway:
            pass
        # A once-only denial that was not stored would deny the retry too, so it is decided afresh.
        counters.failed("sessions")
        state.away = True
        return await self._decide(request, caller, hook, state), state

    async def _decide(self, request: Request, caller: Caller, hook: Hook, state: State) -> Decision:
        """On the event loop while that is cheap, and otherwise in the pool."""
        size = request.size + len(request.workspace)
        large = size > CODE_BYTES and (size > PARSE_BYTES or _is_long_code(hook))
        if not (large or self._loop_time.in_debt(caller.org_id)):
            started = time.thread_time()
            meter = Meter(LOOP_LIMIT, lambda: time.thread_time() > started + LOOP_SECONDS)
            decision = decide(caller, hook, state, request.at, meter)
            self._loop_time.charge(caller.org_id, time.thread_time() - started)
            if not meter.ran_out:
                return decision
        wanted = result_keys(caller, hook, state)
        results = {key: found for key in wanted if (found := state.results.get(key))}
        return await self._pool.run(
            *(request, jobs.decide_upload),
            replace(caller, policy=None),
            replace(hook, event=None),
            _upload(request),
            replace(state, results=results),
            request.at,
            time.monotonic() + request.time_left - WIND_UP_SECONDS,
            # A result is worth its record and its findings even when the agent has moved on.
            patient=hook.event.name != PRE_TOOL,
        )


def _outdated(request: Request) -> str:
    caller, header = request.caller, request.setup[:SETUP_BYTES].decode("latin-1")
    page = f"{caller.url}/orgs/{caller.org}/connect"
    return stamp.outdated(header, _SCRIPT, caller.policy.settings.on_error, page)


def _is_long_code(hook: Hook) -> bool:
    event, given = hook.event, hook.event.input
    if isinstance(given, dict) and kind_of(event.tool) in (ToolKind.WRITE, ToolKind.EDIT):
        given = {key: value for key, value in given.items() if key not in _FILE_TEXT}
    return len(msgspec.json.encode([given, event.cwd, event.workspace])) > CODE_BYTES


def _refusal_for(error: Busy | TimeoutError) -> refusals.Refusal:
    return refusals.TOO_BUSY if isinstance(error, Busy) else refusals.TOO_SLOW


def _upload(request: Request) -> jobs.Upload:
    return request.client, request.body, request.workspace
