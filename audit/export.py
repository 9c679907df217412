"""An organization's trail as JSON Lines, in chain order."""

from collections.abc import Iterator
from uuid import UUID

import msgspec

from audit.models import Record

EXPORT_VERSION = 1
# JSON leaves these as they are, but many readers end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def export_lines(org_id: UUID) -> Iterator[str]:
    records = Record.objects.filter(org_id=org_id).select_related("payload").order_by("seq")
    names = [field.attname for field in Record._meta.fields]
    for record in records.iterator(chunk_size=500):
        line = {"format_version": EXPORT_VERSION} | {name: getattr(record, name) for name in names}
        line["payload_digest"] = bytes(record.payload_digest).hex()
        line["hash"] = bytes(record.hash).hex()
        if hasattr(record, "payload"):
            line |= {"summary": record.summary, "payload": msgspec.Raw(record.payload.body)}
        yield msgspec.json.encode(line).decode().translate(_LINE_BREAKS) + "\n"
