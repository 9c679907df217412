import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0004_record_actions"),
    ]

    operations = [
        migrations.CreateModel(
            name="RecordCheckout",
            fields=[
                (
                    "record",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="checkout",
                        serialize=False,
                        to="audit.record",
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("repo", models.TextField()),
                ("branch", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["org_id", "repo", "record"], name="record_by_repo"),
                    models.Index(fields=["org_id", "branch", "record"], name="record_by_branch"),
                ],
            },
        ),
    ]
