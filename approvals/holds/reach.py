"""What an exception lets through: tried on calls, and put into words for its approver."""

from dataclasses import replace

from approvals.holds.models import RuleException
from audit.models import Record
from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.rules import Policy, evaluate
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.patterns import has_glob
from policies.scenarios.paring import played
from policies.sets.attaching import scenario_for_a_test
from policies.sets.effective import policy_of

_EXAMPLES, _TESTS_TRIED = 3, 40
#: What trying one call may spend while a page waits: about a tenth of a second.
_WORK = 100_000 * STEP


def left_uncovered(exception: RuleException, record: Record) -> str:
    """What its rule still matches in the call, despite its pattern.

    Empty too if the record cannot tell, as when its text is not kept or the match is redacted.
    """
    if (scenario := scenario_for_a_test(record)) is None:
        return ""
    policy = policy_of(exception.team)
    left = _matched(policy, *played(scenario, policy), exception.rule, _exemption(exception))
    return "" if "[redacted:" in left else left


def examples_of(exception: RuleException) -> list[str]:
    """Some commands that its rule's own tests say must be stopped, and that it lets through."""
    if exception.exact:
        return []
    policy, found = policy_of(exception.team), list[str]()
    tests = [test for one in policy.rules if one.id == exception.rule for test in one.rule.tests]
    for test in tests[:_TESTS_TRIED]:
        command = test.call.input.get("command") if isinstance(test.call.input, dict) else None
        if isinstance(command, str) and len(found) < _EXAMPLES:
            tried = policy, test.call, SessionView(), exception.rule
            if _matched(*tried) and not _matched(*tried, _exemption(exception)):
                found.append(command)
    return found


def _exemption(exception: RuleException) -> Exemption:
    return Exemption("", exception.rule, exception.command, exception.path, locked_too=True)


def _matched(policy: Policy, call: Call, view: SessionView, rule: str, *granted: Exemption) -> str:
    call = replace(call, redacted=True)
    hits = evaluate(policy, call, replace(view, exemptions=granted), Meter(_WORK)).hits
    return next((hit.matched for hit in hits if hit.rule == rule), "")


def in_words(exception: RuleException) -> str:
    """What it lets through. Backticks mark what was typed."""
    rule, command, path = exception.rule, exception.command, exception.path
    if exception.exact:
        return (
            "This exact call, in the same folder, and nothing else. Another argument or a change"
            " to a script that it runs makes it another call."
        )
    if exception.session:
        return (
            f"Every call that {rule} alone would hold, in one session of {exception.requester}."
            " Other sessions and other people are held as before."
        )
    if not (command or path):
        return f"Everything that {rule} stops, whatever the command, file or folder."
    on_path = f"on any path that fits `{path}`, whether it reads, writes or deletes"
    if not command:
        return f"Whatever {rule} stops {on_path}, by any command or tool."
    words = command.removesuffix(" $")
    further = "flags" if words != command else "flags and arguments"
    where = f", {on_path}" if path else ""
    sentences = [
        f"Whatever {rule} stops in any `{words}` command, with any further {further}{where}.",
        "That holds in every folder and repository, and inside scripts and longer calls.",
    ]
    if words == command and "/" in words:
        sentences.append("If it names a path that the command touches, only flags may be added.")
    if has_glob(words):
        sentences.append("Its wildcards stand for any text.")
    return " ".join(sentences)
