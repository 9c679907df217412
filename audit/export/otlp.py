"""Records as OpenTelemetry logs, in the JSON encoding of OTLP over HTTP."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from audit.export import ocsf
from audit.export.lines import Line
from audit.ingest.entries import to_microseconds

PATH = "/v1/logs"
#: OpenTelemetry's severity for each of OCSF's.
_SEVERITIES = {
    1: (9, "INFO"),
    2: (10, "INFO2"),
    3: (13, "WARN"),
    4: (17, "ERROR"),
    5: (21, "FATAL"),
}
_NAMED = ("org_id", "seq", "kind", "team", "client", "tool", "verdict", "answer", "rule")
_HEADER = re.compile(r"([A-Za-z][A-Za-z0-9_-]*): +(.+)")
_RESERVED = ("host", "connection", "content-", "transfer-", "proxy-")


class _Partial(msgspec.Struct, rename="camel"):
    rejected_log_records: int = 0


class _Answer(msgspec.Struct, rename="camel"):
    partial_success: _Partial | None = None


def log_record(line: Line, body: str) -> bytes:
    """The body is the record in the destination's format. Attributes are what one routes by."""
    number, text = _SEVERITIES[ocsf.severity_id(line)]
    finding = ocsf.finding_in(line)
    attributes = {
        "log.record.uid": line.id,
        "session.id": line.session,
        "user.name": line.person,
        **{f"hookgate.{name}": getattr(line, name) for name in _NAMED},
        **{f"hookgate.finding.{name}": finding.get(name) for name in ("id", "rule", "severity")},
    }
    record = {
        "timeUnixNano": str(to_microseconds(line.at) * 1000),
        "severityNumber": number,
        "severityText": text,
        "eventName": f"hookgate.{line.event}",
        "body": {"stringValue": body},
        "attributes": _attributes(attributes),
    }
    return msgspec.json.encode(record)


def request(records: list[bytes]) -> bytes:
    logs = {"scope": {"name": "hookgate"}, "logRecords": list(map(msgspec.Raw, records))}
    resource = {"attributes": _attributes({"service.name": "hookgate"})}
    return msgspec.json.encode({"resourceLogs": [{"resource": resource, "scopeLogs": [logs]}]})


def headers(secret: str) -> dict[str, str]:
    """The secret is a bearer token, a scheme with its credentials, or a whole `Name: value`."""
    sent = {"Content-Type": "application/json"}
    if header := _HEADER.fullmatch(secret):
        sent[header[1]] = header[2]
    elif secret:
        sent["Authorization"] = secret if " " in secret else f"Bearer {secret}"
    return sent


def names_reserved_header(secret: str) -> bool:
    header = _HEADER.fullmatch(secret)
    return bool(header and header[1].lower().startswith(_RESERVED))


def rejected(body: bytes) -> int:
    """How many records a collector dropped from a batch that it accepted."""
    with suppress(msgspec.MsgspecError, RecursionError, UnicodeError):
        partial = msgspec.json.decode(body, type=_Answer, strict=False).partial_success
        return partial.rejected_log_records if partial else 0
    return 0


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in values.items()
        if value
    ]
