from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("process", models.TextField(primary_key=True, serialize=False)),
                ("role", models.TextField()),
                ("host", models.TextField()),
                ("started_at", models.DateTimeField()),
                ("at", models.DateTimeField()),
                ("stopped", models.BooleanField(default=False)),
                ("public_key", models.TextField()),
                ("clock_offset", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Tick",
            fields=[
                ("queue", models.TextField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
    ]
