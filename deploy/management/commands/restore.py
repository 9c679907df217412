import zlib
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from django.core.management import CommandError

from audit import checkpoints
from audit.models import Chain
from deploy.backups import restore
from deploy.management.base import HookgateCommand
from deploy.schema import migrate
from policies.tenants.models import Organization


class Command(HookgateCommand):
    help = "Restore what `hookgate backup` saved, into an empty database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **_: Any) -> None:
        try:
            restore(file)
        except (BadZipFile, zlib.error) as error:
            raise CommandError("That is not a Hookgate backup, or it is damaged.") from error
        except OSError as error:
            raise CommandError(f"{file} could not be restored: {error}.") from error
        migrate()
        self.stdout.write("Restored. Tokens that were revoked after the backup work again.")
        ends = dict(Chain.objects.values_list("org_id", "seq"))
        for org in Organization.objects.all():
            signed = checkpoints.anchor(org.id)
            if signed and (lost := signed.seq - ends.get(org.id, 0)) > 0:
                self.stdout.write(
                    f"{org.slug} had {lost} later records. To accept its trail without them:"
                    f" hookgate audit checkpoint --org {org.slug} --restart"
                )
