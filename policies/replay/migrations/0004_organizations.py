from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery


def name_organizations(apps: Any, schema_editor: Any) -> None:
    sets = apps.get_model("policies", "StoredSet").objects.filter(id=OuterRef("policy_set_id"))
    replays = apps.get_model("replay", "Replay").objects.using(schema_editor.connection.alias)
    if replays.update(organization_id=Subquery(sets.values("organization_id"))):
        # PostgreSQL alters no table that has deferred checks, and later migrations may follow.
        schema_editor.connection.check_constraints(["replay_replay"])


class Migration(migrations.Migration):
    dependencies = [("replay", "0003_plans")]
    operations = [migrations.RunPython(name_organizations, migrations.RunPython.noop)]
