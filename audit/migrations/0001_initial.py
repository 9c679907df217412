import django.db.models.deletion
import django.utils.timezone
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
            name="Destination",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=audit.entries.new_id, primary_key=True, serialize=False
                    ),
                ),
                ("org_id", models.UUIDField(db_index=True)),
                (
                    "kind",
                    models.TextField(
                        choices=[("webhook", "Signed webhook"), ("splunk", "Splunk HEC")]
                    ),
                ),
                (
                    "format",
                    models.TextField(choices=[("jsonl", "Hookgate's JSON"), ("ocsf", "OCSF")]),
                ),
                ("origin", models.TextField()),
                ("sealed_url", models.TextField()),
                ("sealed_secret", models.TextField()),
                ("seq", models.BigIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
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
                ("input_hash", models.TextField()),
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
            name="RefusalCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("hour", models.DateTimeField()),
                ("reason", models.TextField()),
                ("count", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="TrailSettings",
            fields=[
                ("org_id", models.UUIDField(primary_key=True, serialize=False)),
                ("record_days", models.PositiveIntegerField(blank=True, null=True)),
                ("payload_days", models.PositiveIntegerField(blank=True, null=True)),
                ("legal_hold", models.BooleanField(default=False)),
                ("secret_patterns", models.JSONField(blank=True, default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("org_id", models.UUIDField()),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("head", "Head"),
                            ("records-expired", "Records"),
                            ("payloads-expired", "Payloads"),
                        ]
                    ),
                ),
                ("seq", models.BigIntegerField()),
                ("hash", models.TextField()),
                ("at", models.DateTimeField()),
                ("key", models.TextField()),
                ("signature", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["org_id", "kind", "seq"], name="checkpoint_by_place")
                ],
            },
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
                ("seq", models.BigIntegerField()),
                ("summary", models.TextField()),
                ("paths", models.TextField()),
                ("hosts", models.TextField()),
                ("body", models.TextField()),
            ],
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "seq"], name="record_by_place"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "id"], name="record_by_time"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["team_id", "id"], name="record_for_reviewer"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["person_id", "id"], name="record_for_developer"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "team", "id"], name="record_by_team"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "person", "id"], name="record_by_person"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "session", "id"], name="record_by_session"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "client", "id"], name="record_by_client"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "host", "id"], name="record_by_host"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "event", "id"], name="record_by_event"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["org_id", "tool", "id"], name="record_by_tool"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("verdict", "pass"), _negated=True),
                fields=["org_id", "verdict", "id"],
                name="record_by_verdict",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("rule", ""), _negated=True),
                fields=["org_id", "rule", "id"],
                name="record_by_rule",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("kind", "change")),
                fields=["org_id", "id"],
                name="record_changes",
            ),
        ),
        migrations.AddConstraint(
            model_name="refusalcount",
            constraint=models.UniqueConstraint(
                fields=("org_id", "hour", "reason"), name="one_refusal_count"
            ),
        ),
    ]
