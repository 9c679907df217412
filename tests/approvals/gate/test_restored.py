"""After a restore or a failover, the database's history is not the one that a gate has seen."""

import time
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from approvals.analysis.models import Edition
from approvals.analysis.worker_results import post, worker_result
from policies.tenants.models import Organization, Team
from tests.support.hooks import FORBIDDEN, bash, decision

pytestmark = pytest.mark.fault


def test_a_saved_policy_is_read_again_although_its_revision_matches(owner, start_gate):
    Team.objects.update(dry_run=True)
    assert decision(start_gate().post(bash(FORBIDDEN))) == "pass"
    Team.objects.update(dry_run=False)  # as a restore does, under the same revision
    restarted = start_gate()
    restarted.catch_up()
    assert decision(restarted.post(bash(FORBIDDEN))) == "deny"


def test_a_running_gate_is_not_fooled_by_a_revision_that_comes_round_again(owner, gate):
    backed_up = Organization.objects.get().revision
    for dry_run, expected in ((True, "pass"), (False, "deny")):
        with transaction.atomic():
            Organization.objects.update(revision=backed_up)
            owner.organization.announce_change()
            Team.objects.update(dry_run=dry_run)
        gate.catch_up()
        assert decision(gate.post(bash(FORBIDDEN))) == expected


def test_nor_does_it_miss_the_workers_results(gate):
    for key in ("before", "after"):
        Edition.objects.all().delete()
        post([worker_result(key, timezone.now(), timedelta(hours=1), "text")])
        board = gate.app.results
        board.poll()
        assert board.by_key[key].expires_at > time.time()
