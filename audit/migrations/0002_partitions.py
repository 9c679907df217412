from django.db import migrations

from audit import postgres


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunPython(lambda apps, editor: postgres.partition_tables())]
