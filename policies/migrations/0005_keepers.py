from typing import Any

from django.db import migrations, models


def name_keepers(apps: Any, schema_editor: Any) -> None:
    """A set stays with the teams that follow it, or else with those of its last editor."""
    team_roles = apps.get_model("tenants", "TeamRole").objects.using(schema_editor.connection.alias)
    sets = apps.get_model("policies", "StoredSet").objects.using(schema_editor.connection.alias)
    for stored in sets.only("organization_id", "edited_by"):
        run_by_editor = team_roles.filter(
            role="admin",
            member__organization_id=stored.organization_id,
            member__user__email=stored.edited_by,
            member__role__in=("developer", "reviewer"),
        )
        rows = stored.assignments.all() or run_by_editor
        sets.filter(pk=stored.pk).update(keepers=sorted({str(row.team_id) for row in rows}))


class Migration(migrations.Migration):
    dependencies = [("policies", "0004_applied_file")]

    operations = [
        migrations.AddField(
            model_name="storedset",
            name="keepers",
            field=models.JSONField(blank=True, db_default=[], default=list),
        ),
        migrations.RunPython(name_keepers, migrations.RunPython.noop),
    ]
