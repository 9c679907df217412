from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0002_metadata_only"),
    ]

    operations = [
        migrations.AddField(
            model_name="team",
            name="enabled_rules",
            field=models.JSONField(blank=True, default=list),
        ),
    ]
