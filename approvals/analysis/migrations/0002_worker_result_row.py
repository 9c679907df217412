from django.db import migrations


class Migration(migrations.Migration):
    """Renames the model only. Its table keeps the name that older processes use."""

    dependencies = [("analysis", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Bulletin", "WorkerResultRow"),
                migrations.AlterModelTable("WorkerResultRow", "analysis_bulletin"),
            ]
        )
    ]
