from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from audit.chain import verify
from audit.export import export_lines
from deploy.management.base import HookgateCommand, organization_named


class Command(HookgateCommand):
    help = "Export or verify an organization's trail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name, does in (
            ("export", "write every record as JSON Lines, in chain order"),
            ("verify", "exit 0 if the hash chain is whole, else name the first fault"),
        ):
            actions.add_parser(name, help=does).add_argument("--org", required=True)

    def handle(self, *args: Any, action: str, org: str, **_: Any) -> None:
        org_id = organization_named(org).id
        if action == "export":
            for line in export_lines(org_id):
                self.stdout.write(line)
            return
        checked = verify(org_id)
        if checked.fault:
            raise CommandError(f"The chain is broken: {checked.fault}.")
        self.stdout.write(f"The chain is whole: {checked.records} records.")
