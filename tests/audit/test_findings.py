import json

from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from approvals.analysis.marks import set_finding_state
from audit.changes import record_change
from audit.export import ocsf
from audit.export.formats import as_json
from audit.export.lines import lines_after
from audit.findings import finding_for, raise_findings
from audit.integrity.verification import verify
from audit.models import Finding, Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.records import store


def leak(record, severity="high", about="one"):
    details = {"fingerprint": "abc", "source": "quoted from the call"}
    return finding_for(record, "analysis.secret", severity, "A leak", about=about, **details)


def exported(member, format):
    lines = lines_after(member.organization_id, 0, 100)
    return [json.loads(as_json(one, format)) for one in lines if one.event.startswith("finding.")]


def test_a_finding_and_each_change_to_it_is_a_detection_finding(owner):
    record = store(enrol("acme", "web", "dev@example.com", Role.DEVELOPER), session="s")
    raise_findings([leak(record), leak(record)])
    raise_findings([leak(record), leak(record, "low")])
    finding = Finding.objects.get()
    for state in ("acknowledged", "acknowledged", "dismissed", "open", "dismissed"):
        set_finding_state(finding, state, actor=owner)
    raise_findings([leak(record, "critical")])
    raise_findings([], [finding])

    events = exported(owner, "ocsf")
    assert [
        (one["metadata"]["event_code"], one["type_uid"], one["status_id"], one["severity_id"])
        for one in events
    ] == [
        ("finding.raised", 200401, 1, 4),
        ("finding.acknowledged", 200402, 2, 4),
        ("finding.dismissed", 200403, 3, 4),
        ("finding.reopened", 200402, 1, 4),
        ("finding.dismissed", 200403, 3, 4),
        ("finding.escalated", 200402, 1, 5),
        ("finding.withdrawn", 200403, 4, 5),
    ]
    schemas = OcsfJsonSchemaEmbedded(get_ocsf_schema(ocsf.VERSION))
    schema = schemas.get_class_schema("detection_finding", events[0]["metadata"]["profiles"])
    for event in events:
        Draft202012Validator(schema).validate(event)
        assert event["finding_info"]["uid"] == str(finding.id)
        assert event["finding_info"]["related_events"] == [{"uid": str(record.id)}]
    assert [one["actor"]["user"]["name"] for one in events[:2]] == ["dev@example.com", owner.email]
    assert not Finding.objects.exists()
    assert not verify(owner.organization_id).fault


def test_the_record_is_of_version_1_and_does_not_quote_the_call(owner):
    raise_findings([leak(store(owner))])
    (line,) = exported(owner, "jsonl")
    assert (line["format_version"], line["chain_version"], line["kind"]) == (1, 1, "change")
    assert line["payload"]["finding"]["fingerprint"] == "abc"
    assert "quoted" not in json.dumps(line)


def test_a_finding_that_a_reviewer_has_seen_is_not_withdrawn(owner):
    raise_findings([finding := leak(store(owner))])
    set_finding_state(Finding.objects.get(), "acknowledged", actor=owner)
    raise_findings([], [finding])
    assert Finding.objects.exists()
    assert not Record.objects.filter(event="finding.withdrawn").exists()


def test_triage_recorded_by_an_older_release_still_exports(owner):
    record_change(owner.organization_id, owner, "finding.dismissed", "x", after={"state": "x"})
    assert [one["class_uid"] for one in exported(owner, "ocsf")] == [3004]
