"""Search, verify and export on a large trail: `python -m tests.bench.trail RECORDS`.

It loads a throwaway PostgreSQL, unless `--loaded` names one that an earlier run filled.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
import time
import tracemalloc
from datetime import UTC, datetime, timedelta

import django

from tests.support.programs import Postgres

TUNING = (
    *("shared_buffers=2GB", "maintenance_work_mem=1GB", "effective_cache_size=12GB"),
    *("random_page_cost=1.1", "autovacuum=off", "max_parallel_maintenance_workers=0"),
)
LONG_AGO = f"{datetime.now(UTC) - timedelta(days=100):%Y-%m-%d}"
#: For each filter: common, rare and absent values.
FILTERS = {
    "until": [LONG_AGO],
    "since": [LONG_AGO],
    "team": ["team3", "absent"],
    "person": ["dev61@large.example.com", "absent@example.com"],
    "session": ["absent"],
    "client": ["claude", "grok", "absent"],
    "tool": ["Bash", "NotebookEdit", "absent"],
    "verdict": ["pass", "review", "allow"],
    "rule": ["facts.first-edit", "prod-apply", "absent"],
    "path": ["src", ".env", "src/auth/cart_mail.py", "src/absent.py"],
    "host": ["dev61-laptop", "example.org", "auth.cart.example.org", "absent.example.org"],
    "q": ["pytest", "terraform apply", "ticket 4821", "git push absent", "zzyzx"],
}


class Tuned(Postgres):
    def command(self):
        return [*super().command(), *(f"--{one}" for one in TUNING)]


def first_pages():
    """The whole API request, in process. Each is sent three times."""
    from django.test import Client

    from audit.models import Record
    from policies.tenants.models import Member, TeamRole
    from policies.tenants.tokens import issue_token

    members = Member.objects.filter(organization__slug="large")
    people = {
        role: members.get(user__email__startswith=f"dev{number}@")
        for role, number in (("owner", 0), ("reviewer", 60), ("developer", 61))
    }
    members.filter(id=people["owner"].id).update(role="owner")
    for team in people["reviewer"].organization.teams.filter(slug__in=["team3", "team4"]):
        TeamRole.objects.get_or_create(member=people["reviewer"], team=team, role="reviewer")
    oldest = Record.objects.filter(person_id=people["developer"].user_id).order_by("id").first()
    filters = FILTERS | {"session": [oldest.session, "absent"]}
    for role, member in people.items():
        token = issue_token(member, "api", "bench", actor=None)[1]
        client = Client(headers={"Authorization": f"Bearer {token}"})
        client.get("/api/v1/orgs/large/decisions")
        for name, value in [(key, one) for key in filters for one in filters[key]]:
            times = []
            for _ in range(3):
                start = time.perf_counter()
                page = client.get("/api/v1/orgs/large/decisions", {name: value}).json()
                times.append((time.perf_counter() - start) * 1000)
            rows = len(page["results"]) if "results" in page else "timed out,"
            middle = statistics.median(times)
            print(
                f"{role:9} {middle:5.0f} ms (first {times[0]:5.0f}) {rows:>2} rows {name}={value}"
            )


def sizes():
    from django.db import connection

    from audit.models import Chain

    count = sum(Chain.objects.values_list("seq", flat=True))
    with connection.cursor() as cursor:
        for table in ("audit_record", "audit_payload"):
            cursor.execute(
                "SELECT sum(pg_table_size(relid)), sum(pg_indexes_size(relid))"
                " FROM pg_partition_tree(%s)",
                [table],
            )
            rows, indexes = (size / count for size in cursor.fetchone())
            print(f"{table}: {rows:.0f} B in rows and {indexes:.0f} B in indexes, of {count:,}")


def proof():
    """On the small organization, whose rows lie among the large one's."""
    from audit.export.formats import WholeTrail, render
    from audit.integrity.verification import verify
    from policies.tenants.models import Organization

    org_id = Organization.objects.get(slug="small").id
    start = time.perf_counter()
    checked = verify(org_id)
    assert not checked.fault, checked.fault
    rate = checked.records / (time.perf_counter() - start)
    print(f"verify: {checked.records:,} records, {rate:,.0f} a second")
    tracemalloc.start()
    written = 0
    for number, text in enumerate(render(WholeTrail(org_id), "jsonl"), 1):
        written += len(text)
        if number in (10, 100):
            peak = tracemalloc.get_traced_memory()[1]
            print(f"export: {written / 1e6:.0f} MB written, heap at most {peak / 1e6:.1f} MB")
        if number == 100:
            break


def main():
    parts = {part.__name__: part for part in (sizes, first_pages, proof)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="?", default=100_000)
    parser.add_argument("--loaded", metavar="URL")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        url = options.loaded or stack.enter_context(Tuned()).url()
        os.environ["HOOKGATE_DATA_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ |= {"HOOKGATE_DATABASE_URL": url, "DJANGO_SETTINGS_MODULE": "deploy.settings"}
        django.setup()
        from deploy.runtime.migration import migrate
        from tests.bench.trail_rows import load

        migrate()
        if not options.loaded:
            load(url, options.records)
        for name, part in parts.items():
            if options.only in (None, name):
                part()


if __name__ == "__main__":
    main()
