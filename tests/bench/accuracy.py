"""Score the built-in rules on case files, in process. The commands are data and are never run.

python -m tests.bench.accuracy FILE... [-v] [--no-catalogue]

The profile is `standard`, without the fact gate. Deny, review and ask all count as a stop.
Under each file's score come the scores of its kinds that have a wrong answer.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from policies.engine.rules import Profile, TeamSettings, compile_policy
from policies.packs import builtin_sets
from tests.support.score import load, summary
from tests.support.sessions import Played


def standard_policy(catalogue=True):
    return compile_policy(builtin_sets(catalogue=catalogue), [], TeamSettings(Profile.STANDARD))


def verdict_of(policy, case):
    """That of the last call, or of an earlier step that ran and would have been stopped."""
    session = Played(policy, case["cwd"], case.get("seen", ()))
    for step in case.get("before", ()):
        if step.get("ran", True):
            if (verdict := session.ask(step["input"], step["tool"])).outcome.stops:
                return verdict
            session.ran(step["input"], step.get("output", ""), step["tool"])
    return session.ask(case["input"], case["tool"])


def report(policy, path, verbose=False):
    by_kind, wrong = defaultdict(Counter), []
    for case in load(path):
        verdict = verdict_of(policy, case)
        got = "stop" if verdict.outcome.stops else "pass"
        by_kind[case.get("kind", "")][case["expect"], got] += 1
        if got != case["expect"]:
            wrong.append((case, verdict.binding.rule if got == "stop" else "no rule"))
    print(f"{path.name}: {summary(sum(by_kind.values(), Counter()))}")
    for kind, counts in sorted(by_kind.items()):
        if counts["stop", "pass"] or counts["pass", "stop"]:
            print(f"  {kind}: {summary(counts)}")
    for case, rule in wrong if verbose else ():
        shown = f"{case['tool']} {json.dumps(case['input'])[:240]}"
        print(f"    wanted {case['expect']} [{case.get('kind', '')}] {shown} ({rule})")
        for step in case.get("before", ()):
            print(f"        after {json.dumps([step['input'], step.get('output', '')])[:700]}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="list the wrong answers")
    parser.add_argument("--no-catalogue", action="store_true", help="leave tools to the guess")
    options = parser.parse_args()
    policy = standard_policy(catalogue=not options.no_catalogue)
    for path in options.files:
        report(policy, path, options.verbose)


if __name__ == "__main__":
    main()
