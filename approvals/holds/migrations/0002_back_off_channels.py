from django.db import migrations, models

import audit.clock


class Migration(migrations.Migration):
    dependencies = [
        ("holds", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="failing_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="channel",
            name="paused_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="due_at",
            field=models.DateTimeField(db_index=True, default=audit.clock.now),
        ),
    ]
