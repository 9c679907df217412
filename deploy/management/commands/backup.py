import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from deploy.backups.archive import back_up
from deploy.management.base import HookgateCommand


class Command(HookgateCommand):
    help = "Save the database, the keys and the journal in one file. The service can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="the zip file to write; - is standard output")
        parser.add_argument(
            "--without-keys", action="store_true", help="leave out the keys, if you keep them apart"
        )

    def handle(self, *args: Any, file: str, without_keys: bool, **_: Any) -> None:
        try:
            if file == "-":
                back_up(sys.stdout.buffer, not without_keys)
            else:
                _save(Path(file), not without_keys)
                keys = "no key" if without_keys else "the secret key, so keep it as safe as that"
                self.stdout.write(f"Saved {file}. It holds {keys}.")
        except OSError as error:
            raise CommandError(f"The backup to {file} failed: {error}.") from error


def _save(path: Path, with_keys: bool) -> None:
    """Write the backup atomically, so that a failure leaves an earlier file of that name whole."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("wb") as target:
            back_up(target, with_keys)
            target.flush()
            os.fsync(target.fileno())
        draft.replace(path)
