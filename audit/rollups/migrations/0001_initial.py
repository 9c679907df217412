from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("person_id", models.UUIDField()),
                ("team_id", models.UUIDField()),
                ("service", models.TextField()),
                ("client", models.TextField()),
                ("person", models.TextField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("events", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("org_id", "person_id", "team_id", "service", "client"),
                        name="one_sighting",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TimeTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("span", models.TextField(choices=[("hour", "Hour"), ("day", "Day")])),
                ("person_id", models.UUIDField()),
                ("start", models.DateTimeField()),
                ("team_id", models.UUIDField()),
                ("count", models.BigIntegerField()),
                ("band", models.IntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("org_id", "span", "person_id", "start", "team_id", "band"),
                        name="one_time_total",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="VerdictTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("org_id", models.UUIDField()),
                ("span", models.TextField(choices=[("hour", "Hour"), ("day", "Day")])),
                ("person_id", models.UUIDField()),
                ("start", models.DateTimeField()),
                ("team_id", models.UUIDField()),
                ("count", models.BigIntegerField()),
                ("verdict", models.TextField()),
                ("enforced", models.BooleanField()),
                ("rule", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "org_id",
                            "span",
                            "person_id",
                            "start",
                            "team_id",
                            "verdict",
                            "enforced",
                            "rule",
                        ),
                        name="one_verdict_total",
                    )
                ],
            },
        ),
    ]
