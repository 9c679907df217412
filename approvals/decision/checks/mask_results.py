"""`secrets.mask` after a tool: the model gets the result with masks in the place of its secrets."""

from functools import partial

from approvals.clients.events import TOOL_FAILURE
from approvals.decision import signs
from approvals.decision.checks.run import CheckRun
from approvals.decision.masking import Cause, Masking, unsearched
from approvals.sessions.state import LIST_LIMIT, digest
from audit.redaction.masks import Masker
from audit.redaction.redactor import Redactor
from policies.engine.effects import Access
from policies.engine.rules import ActiveRule, Meter
from policies.engine.rules.metering import STEP, OutOfWork
from policies.engine.verdicts import Outcome

_MASKED = (
    "Secrets in this result were replaced with masks of the form [masked:KIND:ID]: {}."
    " The real values are unchanged where they are kept."
)
_ADVICE = (
    "Never write a mask back or use it as a value, and do not try to uncover it. Edit around its"
    " line, and let commands read the value from its file or variable."
)
_UNMASKED = "This result holds secrets, and the agent does not let a hook replace it: {}."
_DRY_RUN = "Secrets in this result would have been masked: {}."
_CUT_SHORT = "The result was too long to search to its end for secrets."
#: Programs that print nothing but the files that they are given.
_VIEWERS = frozenset(
    [
        "cat",
        "head",
        "tail",
        "sed",
        "nl",
        "grep",
        "rg",
        "bat",
        "less",
        "more",
        "wc",
        "cd",
        "get-content",
    ]
)


def mask(run: CheckRun, rule: ActiveRule) -> None:
    event = run.event
    if not event.output:
        return
    try:
        run.redactor = run.caller.redactor()
        if run.redactor.may_hold_secret(event.output):
            _mask(run, rule, run.redactor)
    except Exception:
        run.masking = unsearched(run.caller, run.client, event, rule)
        raise


def _pay(meter: Meter, steps: int) -> bool:
    try:
        meter.spend(steps * STEP)
    except OutOfWork:
        return False
    return True


def _mask(run: CheckRun, rule: ActiveRule, redactor: Redactor) -> None:
    event, meter = run.event, run.meter or Meter()
    masker = Masker(redactor, partial(_shows_fixtures, run, rule), partial(_pay, meter))
    output = masker.masked(event.output)
    run.masking = masking = Masking(secrets=masker.secrets, wider=masker.wider)
    if meter.ran_out:
        run.extra["faults"], masking.cause = [_CUT_SHORT], Cause.FAULT
        if (closed := unsearched(run.caller, run.client, event, rule)) and closed.withheld:
            masking.output, masking.withheld = closed.output, True
            return
    if not masker.secrets:
        return
    if not event.replaceable:
        masking.cause = Cause.FAILED_CALL if event.name == TOOL_FAILURE else Cause.CLIENT
        run.add(rule, rule.hit("", _UNMASKED.format(masker.kinds), "", Outcome.PASS))
        return
    if not rule.enforced:
        masking.cause = Cause.DRY_RUN
        run.add(rule, rule.hit("", _DRY_RUN.format(masker.kinds), "", Outcome.WARN))
        return
    run.add(rule, rule.hit("", _MASKED.format(masker.kinds), _ADVICE, Outcome.WARN))
    masking.output = output
    files = [digest(effect.path) for effect in run.effects.paths[:20]]
    run.session.masked_in = list(dict.fromkeys([*run.session.masked_in, *files]))[-LIST_LIMIT:]


def _shows_fixtures(run: CheckRun, rule: ActiveRule) -> bool:
    """Whether all that the call shows comes from tests' files."""
    effects, globs = run.effects, rule.settings["fixtures"]
    read = [effect.path for effect in effects.paths if effect.access is Access.READ]
    return (
        0 < len(read) <= 20
        and all(command.program in _VIEWERS for command in effects.commands)
        and all(signs.path_fits(path, globs, effects.place) for path in read)
    )
