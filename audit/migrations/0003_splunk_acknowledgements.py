from django.db import migrations, models

import audit.clock


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_partitions"),
    ]

    operations = [
        migrations.AddField(
            model_name="destination",
            name="sealed_pending",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AlterField(
            model_name="destination",
            name="due_at",
            field=models.DateTimeField(default=audit.clock.now),
        ),
    ]
