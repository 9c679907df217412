from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from deploy.management.base import HookgateCommand, organization_named, sign_in_url
from policies.tenants.accounts import forget_password, forget_second_step
from policies.tenants.invitations import accept_for

RESETS = {"password": forget_password, "two-step": forget_second_step}


class Command(HookgateCommand):
    help = "Print a link that signs a member, or someone who is invited, in once, within 24 hours."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--org", required=True)
        parser.add_argument("--email", required=True)
        parser.add_argument(
            "--reset", action="append", choices=RESETS, default=[], help="clear what they have lost"
        )

    def handle(self, *args: Any, org: str, email: str, reset: list[str], **_: Any) -> None:
        organization, email = organization_named(org), email.strip().lower()
        member = organization.members.filter(user__email=email).first()
        if member is None and (member := accept_for(email, organization)):
            self.stderr.write(f"{email} was invited, and has now joined {organization}.")
        if member is None:
            raise CommandError(
                f"{org} has no member {email}, and no invitation waits for them."
                " An admin can invite them, or `hookgate bootstrap` adds them."
            )
        for lost in reset:
            RESETS[lost](member.user)
        self.stdout.write(sign_in_url(member))
