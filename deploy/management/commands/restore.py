import sqlite3
import zlib
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
from django.core.management import CommandError
from django.db import DatabaseError

from audit.integrity import checkpoints
from audit.models import Chain
from deploy.backups.archive import DAMAGED, restore
from deploy.management.base import HookgateCommand
from policies.tenants.models import Organization


class Command(HookgateCommand):
    help = (
        "Restore what `hookgate backup` saved, into an empty database. An embedded backup can go"
        " into PostgreSQL, but not the other way round."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **_: Any) -> None:
        try:
            notes = restore(file)
        except (BadZipFile, zlib.error, msgspec.DecodeError) as error:
            raise CommandError(DAMAGED) from error
        except (OSError, sqlite3.Error, DatabaseError) as error:
            raise CommandError(f"{file} could not be restored: {str(error).strip()}.") from error
        self.stdout.write("Restored. Tokens that were revoked after the backup work again.")
        for note in notes:
            self.stdout.write(note)
        ends = dict(Chain.objects.values_list("org_id", "seq"))
        for org in Organization.objects.all():
            signed = checkpoints.anchor(org.id)
            if signed and (lost := signed.seq - ends.get(org.id, 0)) > 0:
                self.stdout.write(
                    f"{org.slug} had {lost} later records. To accept its trail without them:"
                    f" hookgate audit checkpoint --org {org.slug} --restart"
                )
