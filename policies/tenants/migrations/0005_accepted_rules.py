from django.db import migrations, models

import policies.tenants.settings


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0004_people"),
    ]

    operations = [
        migrations.AddField(
            model_name="organization",
            name="accepted_rules",
            field=models.PositiveIntegerField(
                db_default=1, default=policies.tenants.settings.newest_rules
            ),
        ),
    ]
