"""Replays a draft over a large history: `python -m tests.bench.replay [RECORDS] [--postgres]`.

The history is loaded first. The clock then runs from the API request that starts the replay until
the API says that it is done, with `hookgate serve` and its own Celery worker doing the work.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import django
import msgspec

from tests.support.programs import Postgres, Redis
from tests.support.services import Service

DRAFT = """
name: ours
rules:
  - {id: prod-apply, effect: review, match: {command: terraform apply}}
  - {id: pinned-installs, effect: ask, match: {command: pip install}, unless: {args: "*==*"}}
  - {id: known-hosts, effect: ask, match: {host: "*"}, unless: {host: "api.*.example.org"}}
  - {id: billing, effect: review, match: {changes: "src/billing/**"}}
  - {id: no-drops, effect: deny, match: {statement: drop table}}
  - {id: tests-are-fine, effect: allow, match: {command: pytest}}
  - {id: prod-context, effect: warn, match: {command: kubectl}, when: 'script.contains("prod")'}
tune:
  package.publish: {effect: review}
"""
#: Weight, and a command in the manner of a coding agent.
COMMANDS = (
    (10, 'grep -rn "def {a}_{b}" {root}/src --include="*.py" | head -{m}'),
    (8, "cd {root} && python -m pytest tests/{a}/test_{b}.py -k {c}_{m} -x -q 2>&1 | tail -30"),
    (5, "pytest tests/test_{a}.py::test_{b}_{c}"),
    (8, "sed -n '{m},{n}p' {path}"),
    (6, 'find {root} -type f -name "*{a}*{b}*.py" | grep -v node_modules | head -{m}'),
    (5, "git diff {hex} -- {path} && git status --short"),
    (3, "git add {path} && git commit -m \"$(cat <<'EOF'\nFix {a} {b}\n\nSee {n}.\nEOF\n)\""),
    (5, 'cd {root} && python -c "\nfrom {a}.{b} import {c}\nfor i in range({n}):\n print({c}(i))"'),
    (3, "cat > /tmp/{a}.py <<'EOF'\nimport {b}\nprint({b}.{c}({n}))\nEOF\npython /tmp/{a}.py"),
    (2, 'for f in src/{a}/{b}*.py; do echo "== $f"; grep -c {c} "$f"; done'),
    (4, "npm run test -w {a} -- --grep '{b} {c}' 2>&1 | tail -{m}"),
    (2, "curl -s https://{a}.{b}.example.org/v1/{c}/{n} | jq '.items[] | .id'"),
    (2, "rm -rf build/{a}_{b} && mkdir -p build/{a}_{b} && cp {path} build/{a}_{b}/"),
    (1, "pip install {a}-{b}-{c}"),
    (1, "kubectl -n {a}-prod logs deploy/{b} --tail={n}"),
    (1, "psql -c 'SELECT count(*) FROM {a}_{b} WHERE id > {n}'"),
    (0.3, "cd infra/{a} && terraform apply -target=module.{b}_{c}"),
    (0.3, "git push --force origin {a}-{n}"),
    (0.3, "DB_PASSWORD={hex}x{hex} make migrate-{a}"),
)


def calls(rng):
    """Seven in ten are shell commands, which cost the most to judge."""
    from tests.bench.trail_rows import WORDS

    weights, templates = zip(*COMMANDS, strict=True)
    while True:
        a, b, c = rng.choices(WORDS, k=3)
        person = rng.randrange(40)
        root = f"/home/dev{person}/project"
        path = f"{root}/src/{a}/{b}_{c}.py"
        fill = {"a": a, "b": b, "c": c, "root": root, "path": path, "m": rng.randrange(5, 200)}
        fill |= {"n": rng.randrange(200, 9000), "hex": f"{rng.getrandbits(28):07x}"}
        if (draw := rng.random()) < 0.7:
            tool, given = "Bash", {"command": rng.choices(templates, weights)[0].format_map(fill)}
        elif draw < 0.85:
            tool, given = "Read", {"file_path": path}
        else:
            code = f"def {a}_{b}({c}):\n    return {c}.{a}({fill['n']})\n" * 6
            tool, given = "Edit", {"file_path": path, "old_string": code[:90], "new_string": code}
        yield person, root, tool, given


def load(size):
    """Each call is judged and redacted as the gate would, and is followed by its result."""
    from audit.integrity import chain
    from audit.models import Chain, Cursor
    from audit.redaction.redactor import Redactor
    from deploy.runtime.migration import migrate
    from policies.engine.calls import Call, SessionView
    from policies.engine.rules import evaluate, trace
    from policies.sets.effective import policy_of
    from policies.tenants.enrolment import enrol
    from tests.support.records import entry_of

    migrate()
    people = [enrol("acme", f"team{n % 4}", f"dev{n}@example.com") for n in range(40)]
    policy, org_id = policy_of(people[0].team), people[0].organization_id
    entries, commands, judging = [], [], 0.0
    for number, (person, root, tool, given) in enumerate(
        itertools.islice(calls(random.Random(7)), size), 1
    ):
        began = time.process_time()
        verdict = evaluate(policy, Call(tool, given, root, root, "claude"), SessionView())
        judging += time.process_time() - began
        commands += [given["command"]] if tool == "Bash" else []
        content = {"input": Redactor(str(org_id)).part("input", given), "cwd": root}
        said = {"verdict": verdict.outcome.value, "rule": verdict.lead.rule if verdict.lead else ""}
        for fields, more in (
            (said, {"trace": trace(verdict)}),
            ({"event": "PostToolUse"}, {"output": "ok " * 50}),
        ):
            payload = msgspec.Raw(msgspec.json.encode(content | more))
            where = {"tool": tool, "client": "claude", "workspace": root, "payload": payload}
            where["session"] = f"{person}-{number // 4000}"  # about a hundred calls each
            entries.append(entry_of(people[person], **where, **fields))
        if len(entries) >= 4000 or number == size:
            chain.append(org_id, entries)
            entries = []
    # Analysis has long since read a real history, and would here compete for the worker.
    end = Chain.objects.get(org_id=org_id).seq
    for reader in ("analysis", "rollups"):
        Cursor.objects.update_or_create(org_id=org_id, reader=reader, defaults={"seq": end})
    return {"distinct_commands": len(set(commands)), "commands": len(commands)}, judging


def replay(service):
    account = service.bootstrap(team="team0")
    made = account.api("policy-sets", "POST", json={"source": DRAFT}).raise_for_status().json()
    began = time.monotonic()
    state = account.api(f"policy-sets/{made['id']}/replays", "POST", json={}).json()
    while state["state"] == "running" and time.monotonic() < began + 600:
        time.sleep(0.5)
        state = account.api(f"replays/{state['id']}").json()
    report = account.api(f"replays/{state['id']}/report").json()
    seconds = time.monotonic() - began
    assert state["state"] == "done", service.output
    counts = {key: value for key, value in report.items() if isinstance(value, int)}
    return {"replayed": state["done"], **counts}, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="?", default=100_000)
    parser.add_argument("--postgres", action="store_true", help="with Redis as the broker")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder, variables = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if options.postgres:
            variables["HOOKGATE_DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
            variables["HOOKGATE_REDIS_URL"] = stack.enter_context(Redis()).url
        service = Service(folder, **variables)
        os.environ.update(service.env, DJANGO_SETTINGS_MODULE="deploy.settings")
        django.setup()
        loaded, judging = load(options.records)
        counts, seconds = replay(stack.enter_context(service))
    times = {"seconds": round(seconds, 1), "seconds_to_judge_each_once": round(judging, 1)}
    json.dump(loaded | counts | times, sys.stdout, indent=2)


if __name__ == "__main__":
    main()
