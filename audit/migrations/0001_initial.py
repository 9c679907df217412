import django.db.models.deletion
from django.db import migrations, models

import audit.entries


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Chain",
            fields=[
                ("org_id", models.UUIDField(primary_key=True, serialize=False)),
                ("seq", models.BigIntegerField(default=0)),
                ("hash", models.BinaryField(default=b"")),
            ],
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("org_id", models.UUIDField()),
                ("seq", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("kind", models.TextField(choices=[("hook", "Hook"), ("change", "Change")])),
                ("event", models.TextField()),
                ("team_id", models.UUIDField(null=True)),
                ("team", models.TextField()),
                ("person_id", models.UUIDField(null=True)),
                ("person", models.TextField()),
                ("service", models.TextField()),
                ("client", models.TextField()),
                ("host", models.TextField()),
                ("session", models.TextField()),
                ("subagent", models.TextField()),
                ("workspace", models.TextField()),
                ("tool", models.TextField()),
                ("call_id", models.TextField()),
                ("verdict", models.TextField()),
                ("enforced", models.BooleanField()),
                ("answer", models.TextField()),
                ("rule", models.TextField()),
                ("policy_versions", models.JSONField()),
                ("duration_us", models.BigIntegerField()),
                ("secrets", models.JSONField()),
                ("payload_digest", models.BinaryField()),
                ("chain_version", models.SmallIntegerField()),
                ("hash", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("reader", models.TextField()),
                ("seq", models.BigIntegerField(default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("org_id", "reader"), name="one_cursor")
                ],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=audit.entries.new_id, primary_key=True, serialize=False
                    ),
                ),
                ("org_id", models.UUIDField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("open", "Open"),
                            ("acknowledged", "Acknowledged"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="open",
                    ),
                ),
                ("key", models.TextField()),
                ("at", models.DateTimeField()),
                ("rule", models.TextField()),
                (
                    "severity",
                    models.TextField(
                        choices=[
                            ("low", "Low"),
                            ("medium", "Medium"),
                            ("high", "High"),
                            ("critical", "Critical"),
                        ]
                    ),
                ),
                ("title", models.TextField()),
                ("details", models.JSONField(default=dict)),
                ("record_id", models.UUIDField()),
                ("team_id", models.UUIDField(null=True)),
                ("team", models.TextField()),
                ("person_id", models.UUIDField(null=True)),
                ("person", models.TextField()),
                ("session", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["org_id", "id"], name="finding_by_time"),
                    models.Index(fields=["org_id", "session"], name="finding_by_session"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("org_id", "key"), name="one_finding")
                ],
            },
        ),
        migrations.CreateModel(
            name="Payload",
            fields=[
                (
                    "record",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="payload",
                        serialize=False,
                        to="audit.record",
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("summary", models.TextField()),
                ("body", models.TextField()),
            ],
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "id"], name="record_by_time"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "session", "id"], name="record_by_session"),
        ),
        migrations.AddConstraint(
            model_name="record",
            constraint=models.UniqueConstraint(fields=("org_id", "seq"), name="record_place"),
        ),
    ]
