from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("policies", "0002_revisions"),
        ("tenants", "0005_accepted_rules"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="assignment",
            name="one_assignment",
        ),
        migrations.AddField(
            model_name="assignment",
            name="repo_glob",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                fields=("team", "policy_set", "workspace_glob", "repo_glob"), name="one_assignment"
            ),
        ),
    ]
