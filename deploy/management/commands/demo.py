from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from deploy.demo.sample_data import fill
from deploy.management.base import HookgateCommand, sign_in_url
from deploy.runtime.migration import migrate


class Command(HookgateCommand):
    help = "Fill a separate organization by sending made-up sessions through the gate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--org", default="demo")
        parser.add_argument("--days", type=int, default=30, help="of history (default 30)")

    def handle(self, *args: Any, org: str, days: int, **_: Any) -> None:
        if not 1 <= days <= 90:
            raise CommandError("--days must be between 1 and 90.")
        migrate()
        owner = fill(org.strip().lower(), days)
        self.stdout.write(
            f'The organization "{owner.organization}" is filled. Its people and sessions are made'
            " up, and none of their commands was run.\n"
            f"With `hookgate serve` running, sign in as {owner} (the link works once):\n"
            f"  {sign_in_url(owner)}"
        )
