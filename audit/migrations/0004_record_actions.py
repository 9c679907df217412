import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0003_splunk_acknowledgements"),
    ]

    operations = [
        migrations.CreateModel(
            name="RecordAction",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "record_id",
                        "action",
                        "target",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("action", models.TextField()),
                ("target", models.TextField()),
                (
                    "record",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="actions",
                        to="audit.record",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["org_id", "action", "target", "record"], name="record_by_action"
                    )
                ],
            },
        ),
    ]
