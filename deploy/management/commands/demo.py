from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from deploy.demo.sample_data import fill
from deploy.management.base import HookgateCommand, sign_in_url
from deploy.runtime.migration import migrate
from policies.onboarding.demo import remove_demo
from policies.tenants.models import Organization


class Command(HookgateCommand):
    help = "Fill a separate organization by sending made-up sessions through the gate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--org", default="demo")
        parser.add_argument("--days", type=int, default=30, help="of history (default 30)")
        parser.add_argument("--remove", action="store_true", help="remove the demo for good")

    def handle(self, *args: Any, org: str, days: int, remove: bool, **_: Any) -> None:
        if not 1 <= days <= 90:
            raise CommandError("--days must be between 1 and 90.")
        migrate()
        slug = org.strip().lower()
        if remove:
            self._remove(slug)
            return
        owner = fill(slug, days)
        self.stdout.write(
            f'The organization "{owner.organization}" is filled. Its people and sessions are made'
            " up, and none of their commands was run.\n"
            f"With `hookgate serve` running, sign in as {owner} (the link works once):\n"
            f"  {sign_in_url(owner)}"
        )

    def _remove(self, slug: str) -> None:
        if organization := Organization.objects.filter(slug=slug).first():
            remove_demo(organization, actor=None)
            self.stdout.write(f'The demo "{slug}" is removed, with its trail.')
        else:
            self.stdout.write(f'There is no organization "{slug}", so nothing was removed.')
