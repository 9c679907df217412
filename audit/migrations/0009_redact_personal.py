from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audit", "0008_open_findings")]

    operations = [
        migrations.AddField(
            model_name="trailsettings",
            name="redact_personal",
            field=models.JSONField(blank=True, db_default=[], default=list),
        ),
    ]
