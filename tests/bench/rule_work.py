"""What calls cost under large policies, in CPU time and in the meter's steps.

python -m tests.bench.rule_work

A step is meant to take about a microsecond. A row far above that names work that is priced too low.
"""

import json
import time

from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.reading import read_effects
from policies.engine.rules import Layer, TeamSettings, compile_policy, judge, load_policy_set
from policies.engine.rules.metering import CALL_LIMIT, STEP, Meter
from policies.packs import builtin_sets
from tests.bench.speed.seeding import rule as house_rule


def policy_set(count, **keys):
    """`#` in the keys stands for each rule's number."""
    rule = json.dumps({"id": "r#", "effect": "deny", "reason": "No.", **keys})
    rules = ",".join(rule.replace("#", str(n)) for n in range(count))
    return load_policy_set(f'{{"name": "big", "rules": [{rules}]}}')


def shell(line, times=1):
    return Call(
        "Bash", {"command": "\n".join(line.replace("#", str(n)) for n in range(times))}, "/w"
    )


def write(size):
    return Call("Write", {"file_path": "/w/a.py", "content": "x = f(1)\n" * (size // 9)}, "/w")


def cases():
    adds, add = shell("git add f#.py", 100), {"command": "git add"}
    house = load_policy_set(json.dumps({"name": "h", "rules": list(map(house_rule, range(5000)))}))
    conditions = policy_set(2000, match=add, when='command.args.exists(a, a == "secret#")')
    yield "an ordinary call", [], shell("git status && pytest -q tests/a.py")
    yield "packs, 1 MB script", [], shell("cp src/#.txt build/#.txt", 31_000)
    yield "packs, 1 MB of rm", [], shell("rm -rf b/#/*", 60_000)
    yield "packs, 1 MB of git", [], shell("git push o b#", 58_000)
    yield "packs, 30 MB write", [], write(30_000_000)
    yield "5,000 house rules, 100 kB script", [house], shell("cp src/#.txt b/#.py", 3500)
    yield "5,000 house rules, 1 MB write", [house], write(1_000_000)
    yield "5,000 house rules, 10 MB write", [house], write(10_000_000)
    yield "2,000 conditions, 1 command", [conditions], shell("git add a")
    yield "2,000 conditions, 100 commands", [conditions], adds
    yield "2,000 conditions, 3,000 commands", [conditions], shell("git add f#.py", 3000)
    many = shell("git add f#.py", 3000)
    for name, keys in {
        "matches": {"match": add, "when": 'command.text.matches("secret#")'},
        "nested loops": {
            "match": add,
            "when": "command.args.exists(a, paths.exists(b, a == b+'#'))",
        },
        "args": {"match": add | {"args": "s#*"}},
        "operands": {"match": add | {"operands": "s#/**"}},
        "gaps": {"match": {"command": "git ** s#*"}},
        "unless": {"match": add, "unless": [{"host": "h#"}, add]},
        "script": {"match": {"script": "s#[a-z]+x"}},
        "allow": {"match": add, "effect": "allow"},
    }.items():
        yield f"2,000 of {name}", [policy_set(2000, **keys)], many
    paths = policy_set(2000, match={"writes": ["**", "!**/*.py", "!s#"]})
    yield "2,000 of paths", [paths], shell("touch f#.py", 3000)
    yield (
        "200 sets",
        [policy_set(5, match={"writes": "s#"}) for _ in range(200)],
        shell("touch f#", 9000),
    )
    yield "exceptions", [policy_set(1, match=add)], adds


def main():
    granted = [Exemption(str(n), "r0", f"git add f{n}.py", "") for n in range(1000)]
    for name, sets, call in cases():
        policy = compile_policy(builtin_sets(), list(map(Layer, sets)), TeamSettings())
        session = SessionView(exemptions=granted if name == "exceptions" else ())
        effects, meter, started = read_effects(call), Meter(), time.thread_time()
        verdict = judge(policy, call, effects, session, meter)
        spent, steps = time.thread_time() - started, (CALL_LIMIT - meter.left) // STEP
        ending = "cut off" if verdict.cut_off else verdict.outcome
        each = spent * 1e6 / steps
        print(f"{name:36}{spent * 1e3:9.1f} ms{steps:11,} steps{each:6.2f} µs  {ending}")


if __name__ == "__main__":
    main()
