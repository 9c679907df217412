"""What is sent is read back with OpenTelemetry's own protocol definitions."""

import json

import pytest
from django.core.exceptions import ValidationError
from google.protobuf.json_format import MessageToJson, Parse
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as service
from opentelemetry.proto.logs.v1.logs_pb2 import SeverityNumber

from audit.export import siem
from audit.findings import finding_for, raise_findings
from audit.ingest.entries import to_microseconds
from audit.models import Destination, Finding, Record
from policies.tenants.destinations import add_destination, retry_now
from tests.support.receivers import Receiver
from tests.support.records import store


class Collector(Receiver):
    most, dropping = 1000, 0

    def __init__(self):
        super().__init__()
        self.logs = []

    def answer(self, path, headers, body):
        (resource,) = Parse(body, service.ExportLogsServiceRequest()).resource_logs
        assert values(resource.resource) == {"service.name": "hookgate"}
        logs = resource.scope_logs[0].log_records
        if self.status != 200 or len(logs) > self.most:
            return (413 if self.status == 200 else self.status), b""
        self.logs += logs
        partial = {"rejected_log_records": self.dropping}
        return 200, MessageToJson(
            service.ExportLogsServiceResponse(partial_success=partial)
        ).encode()


def values(message):
    return {one.key: one.value.string_value or one.value.int_value for one in message.attributes}


@pytest.fixture
def collector(settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    with Collector() as running:
        yield running


def drain():
    for id in siem.destinations_due():
        while siem.push(id):
            pass


def test_records_and_findings_are_logs_with_their_severity(owner, collector):
    add_destination(owner, kind="otlp", url=collector.url, format="ocsf")
    record = store(owner, session="s\u2028é")
    raise_findings(
        finding_for(record, "analysis.secret", one, "Leak", about=one)
        for one in Finding.Severity.values
    )
    drain()
    _, call, *findings = collector.logs
    assert call.time_unix_nano == to_microseconds(record.at) * 1000
    assert (call.event_name, values(call)["session.id"]) == ("hookgate.PreToolUse", record.session)
    assert values(call)["log.record.uid"] == str(record.id)
    assert [one.severity_text for one in findings] == ["INFO2", "WARN", "ERROR", "FATAL"]
    for log, severity in zip(findings, Finding.Severity.values, strict=True):
        assert SeverityNumber.Name(log.severity_number) == f"SEVERITY_NUMBER_{log.severity_text}"
        assert values(log)["hookgate.finding.severity"] == severity
        assert json.loads(log.body.string_value)["class_uid"] == 2004


@pytest.mark.parametrize(
    ("given", "secret", "path", "header"),
    [
        ("", "", "/v1/logs", ("Authorization", None)),
        ("/v1/logs", "made-up==", "/v1/logs", ("Authorization", "Bearer made-up==")),
        ("/otlp/", "Basic bWFkZQ==", "/otlp/v1/logs", ("Authorization", "Basic bWFkZQ==")),
        ("/?a=1", "Api-Key: made:up", "/v1/logs?a=1", ("Api-Key", "made:up")),
    ],
)
def test_the_address_and_secret_as_vendors_give_them(owner, collector, given, secret, path, header):
    add_destination(owner, kind="otlp", url=collector.url + given, format="jsonl", secret=secret)
    drain()
    ((sent_to, headers, _),) = collector.received
    assert (sent_to, headers[header[0]]) == (path, header[1])
    assert headers["Content-Type"] == "application/json"


def test_the_secret_cannot_replace_a_header_of_the_request(owner, collector):
    with pytest.raises(ValidationError, match="sets that header"):
        add_destination(
            owner, kind="otlp", url=collector.url, format="jsonl", secret="Content-Length: 1"
        )


def test_it_resumes_after_an_outage_and_shows_what_was_dropped(owner, collector):
    made, _ = add_destination(owner, kind="otlp", url=collector.url, format="jsonl", history=True)
    collector.status, collector.most = 503, 2
    store(owner), store(owner), store(owner)
    drain()
    collector.status = 200
    retry_now(made, actor=owner)
    drain()
    end = Record.objects.count()
    assert [values(log)["hookgate.seq"] for log in collector.logs] == [*range(1, end + 1)]
    assert Destination.objects.get().error == ""
    collector.dropping = 1
    store(owner), store(owner)
    drain()
    made.refresh_from_db()
    assert made.seq == end + 2
    assert made.error == f"{collector.url} dropped 1 of records {end + 1} to {end + 2}."
