"""What the roll-ups cost and save, on PostgreSQL: `python -m tests.bench.overview RECORDS`.

Times are CPU, of this process and its database backend together, so it needs Linux.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

import django
from django.db import connection

from tests.bench.trail import Tuned


def cpu_of(work, times=1):
    def used():
        backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
        return time.process_time() + int(backend.read_text().split()[0]) / 1e9

    start = used()
    for _ in range(times):
        work()
    return (used() - start) / times


def reading(member):
    from django.db.models import Count
    from django.db.models.functions import TruncDay

    from audit.models import Record
    from audit.rollups.models import DECIDING
    from frontend.overview.figures import figures_in
    from frontend.overview.totals import PERIODS, Window

    for period in PERIODS:
        records = Record.objects.filter(
            org_id=member.organization_id, event__in=DECIDING, at__gte=Window(member, period).since
        )
        counted = records.values_list(TruncDay("at"), "verdict", "rule").annotate(Count("id"))
        ours = cpu_of(lambda period=period: figures_in(Window(member, period)), 5)
        plain = cpu_of(lambda counted=counted: list(counted.all()), 5)
        print(f"{period}: every figure {ours * 1e3:.0f} ms; one count of records {plain * 1e3:.0f}")


def folding(members):
    from audit.integrity import chain
    from audit.rollups.folding import fold
    from tests.support.records import entry_of

    rng, org_id = random.Random(1), members[0].organization_id
    for rate in (10, 1000, 5000):
        entries = [
            entry_of(member, client="claude", duration_us=rng.randrange(100, 700))
            for member in rng.choices(members, k=rate * 3)
        ]
        stored = cpu_of(lambda entries=entries: chain.append(org_id, entries)) / len(entries)
        folded = cpu_of(lambda: fold(org_id)) / len(entries)
        print(f"{rate} a second: {folded * 1e6:.0f} µs to roll up, {stored * 1e6:.0f} µs to store")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="?", default=200_000)
    size = parser.parse_args().records
    with Tuned() as server, tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HOOKGATE_DATA_DIR": folder, "HOOKGATE_DATABASE_URL": server.url()}
        os.environ["DJANGO_SETTINGS_MODULE"] = "deploy.settings"
        django.setup()
        from audit.rollups.folding import catch_up
        from deploy.runtime.migration import migrate
        from policies.tenants.models import Member
        from tests.bench.trail_rows import load

        migrate()
        load(server.url(), size)
        # Parallel workers' time would not be counted.
        connection.cursor().execute("SET max_parallel_workers_per_gather = 0")
        members = list(Member.objects.filter(organization__slug="large").select_related())
        members[0].role = "owner"
        catch_up(members[0].organization_id)
        connection.cursor().execute("ANALYZE")
        reading(members[0])
        folding(members)


if __name__ == "__main__":
    main()
