"""Looking up a secret on a large trail: `python -m tests.bench.lookup [RECORDS] [--postgres]`.

Sessions have 100 records, and one record in 50 holds a secret. The rows are not chained.
"""

import argparse
import contextlib
import json
import os
import statistics
import tempfile
import time
from importlib import import_module

import django
from django.db import connection, transaction

from tests.bench.trail import Tuned

#: Each value, and how many records lie between two that hold it.
SPREAD = {"rare-value-1": 200_000, "usual-value-2": 10_000, "common-value-3": 100}
BODY = json.dumps({"input": {"command": "pytest tests/test_cart.py " * 20}})


def rows(members, size):
    from audit import postgres
    from audit.ingest.entries import now_us
    from audit.redaction.redactor import fingerprint

    org, start = members[0].organization_id, now_us() // 1000
    at = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime())}{postgres.utc_suffix()}"
    whose = [
        {"team_id": one.team_id.hex, "team": one.team.slug, "org_id": org.hex}
        | {"person_id": one.user_id.hex, "person": one.email}
        for one in members
    ]
    for seq in range(1000, size + 1000):
        secrets = "[]"
        if seq % 50 == 1:
            value = next((one for one, gap in SPREAD.items() if seq % gap == 1), str(seq))
            note = {"kind": "password", "fingerprint": fingerprint(str(org), value.encode())}
            secrets = json.dumps([note | {"part": "input"}])
        event = ("PostToolUse", "PreToolUse")[seq % 2] if seq % 100 else "UserPromptSubmit"
        row = {"id": f"{start + seq:012x}{seq:020x}", "seq": seq, "at": at, "event": event}
        row |= {"session": f"s{seq // 100}", "secrets": secrets}
        yield row | whose[seq // 100 % len(whose)]


def load(members, size):
    """Indexes are built last, which changes only how long this takes."""
    from audit import postgres
    from audit.models import Record

    blank = {field.column: "" for field in Record._meta.fields}
    blank |= {"enforced": True, "policy_versions": "[]", "duration_us": 1, "chain_version": 1}
    blank |= {"payload_digest": b"", "hash": b"", "kind": "hook", "verdict": "pass", "tool": "Bash"}
    with connection.schema_editor() as editor:
        for index in Record._meta.indexes:
            editor.remove_index(Record, index)
        for name in ("text", "path", "host"):  # a look-up reads none of these
            editor.execute(f"DROP INDEX IF EXISTS payload_by_{name}")
    with transaction.atomic():
        postgres.insert(Record, list(blank), ([*(blank | r).values()] for r in rows(members, size)))
        connection.cursor().execute(
            "INSERT INTO audit_payload (record_id, org_id, seq, summary, paths, hosts, body)"
            " SELECT id, org_id, seq, 'pytest', '', '', %s FROM audit_record WHERE seq > 999",
            [BODY],
        )
    with connection.schema_editor() as editor:
        for index in Record._meta.indexes:
            editor.add_index(Record, index)
    began = time.perf_counter()
    with connection.schema_editor() as editor:
        import_module("audit.migrations.0011_record_secrets").index_stored_records(None, editor)
    print(f"the upgrade indexed {size:,} records in {time.perf_counter() - began:.1f} s")
    if postgres.in_use():
        connection.cursor().execute("ANALYZE")


def measure(size):
    from django.test import Client

    from policies.tenants.enrolment import enrol
    from policies.tenants.models import Role
    from policies.tenants.tokens import issue_token

    roles = [Role.OWNER, Role.REVIEWER, *[Role.DEVELOPER] * 5]
    members = [enrol("large", f"team{n}", f"dev{n}@example.com", r) for n, r in enumerate(roles)]
    load(members, size)
    for role, member in zip(("owner", "team reviewer"), members, strict=False):
        token = issue_token(member, "api", "bench", actor=None)[1]
        client = Client(headers={"Authorization": f"Bearer {token}"})
        client.get("/api/v1/orgs/large/teams")
        for value in ("absent-value-0", *SPREAD):
            times = []
            for _ in range(3):
                began = time.perf_counter()
                answer = client.post(
                    "/api/v1/orgs/large/secrets/lookup", {"secret": value}, "application/json"
                )
                times.append((time.perf_counter() - began) * 1000)
            count, middle = len(answer.json()["results"]), statistics.median(times)
            print(f"{role:13} {middle:5.0f} ms (first {times[0]:5.0f}) {count:3} records {value}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        os.environ["HOOKGATE_DATA_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["DJANGO_SETTINGS_MODULE"] = "deploy.settings"
        if options.postgres:
            os.environ["HOOKGATE_DATABASE_URL"] = stack.enter_context(Tuned()).url()
        django.setup()
        from deploy.runtime.migration import migrate

        migrate()
        measure(options.records)


if __name__ == "__main__":
    main()
