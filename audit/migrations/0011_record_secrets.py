from typing import Any

import django.db.models.deletion
from django.db import migrations, models

_NOTES = {
    "postgresql": "note ->> 'fingerprint' FROM audit_record, jsonb_array_elements(secrets) AS note",
    "sqlite": "json_extract(note.value, '$.fingerprint') FROM audit_record, json_each(secrets) note",
}


def index_stored_records(_: Any, editor: Any) -> None:
    """It reads the trail once, and locks none of it."""
    editor.execute(
        "INSERT INTO audit_recordsecret (record_id, org_id, fingerprint)"
        f" SELECT DISTINCT audit_record.id, org_id, {_NOTES[editor.connection.vendor]}"
        " WHERE secrets <> '[]'"
    )


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0010_erasure"),
    ]

    operations = [
        migrations.CreateModel(
            name="RecordSecret",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "record_id",
                        "fingerprint",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("fingerprint", models.TextField()),
                (
                    "record",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.record",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["org_id", "fingerprint", "record"], name="record_by_secret"
                    )
                ],
            },
        ),
        migrations.RunPython(index_stored_records, migrations.RunPython.noop),
    ]
