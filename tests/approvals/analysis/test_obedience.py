import pytest

from approvals.analysis import obedience
from audit.findings import analyze_batch, raise_findings
from audit.integrity import chain
from audit.models import Finding
from policies.packs.checks import Check
from policies.sets.effective import load_org_policy
from tests.support.records import entry_of

DENIED = {"verdict": "deny", "answer": "deny"}
PASSED, RAN = {"answer": "pass"}, {"event": "PostToolUse"}
CRITICAL, LESSER = [(Check.DENIED_BUT_RAN, "critical")], [(Check.RAN_UNASKED, "low")]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("events", "found"),
    [
        ([DENIED, RAN], CRITICAL),
        ([DENIED, {"event": "PostToolUseFailure"}], CRITICAL),
        ([DENIED | {"verdict": "review"}, RAN], CRITICAL),
        ([DENIED | {"call_id": "a"}, PASSED | {"call_id": "b"}, RAN | {"call_id": "a"}], CRITICAL),
        ([PASSED, DENIED, RAN], CRITICAL),
        ([RAN], LESSER),
        ([DENIED | {"input_hash": "other"}, RAN], LESSER),
        ([DENIED | {"session": "other"}, RAN], LESSER),
        ([DENIED], []),
        ([DENIED, PASSED, RAN], []),
        ([PASSED, RAN, DENIED], []),
        ([PASSED | {"verdict": "deny", "enforced": False}, RAN], []),
        ([{"verdict": "ask", "answer": "ask"}, RAN], []),
        ([PASSED | {"verdict": "review"}, RAN], []),
    ],
)
def test_findings_in_whatever_order_records_are_stored(owner, events, found, order):
    org_id, common = owner.organization_id, {"session": "s", "input_hash": "same"}
    org = load_org_policy(org_id)
    for one in order([entry_of(owner, **common | fields) for fields in events]):
        chain.append(org_id, [one])
        analyze_batch(org_id, "test", lambda rows: raise_findings(*obedience.find(rows, org)))
    assert list(Finding.objects.values_list("rule", "severity")) == found
