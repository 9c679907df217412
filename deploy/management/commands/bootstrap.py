import json
from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from deploy.management.base import HookgateCommand, sign_in_url
from deploy.runtime.migration import migrate
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, Token
from policies.tenants.tokens import issue_token


class Command(HookgateCommand):
    help = "Create the organization, team and member that are missing, and print fresh tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--org", required=True)
        parser.add_argument("--team", required=True, help="whose policy their agents follow")
        parser.add_argument("--email", required=True)
        parser.add_argument(
            "--role", choices=Role.values, type=str.lower, help="a new member's default is owner"
        )
        parser.add_argument("--org-wide", action="store_true", help="the role holds in every team")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, org: str, team: str, email: str, **options: Any) -> None:
        migrate()
        role = Role(options["role"]) if options["role"] else None
        with transaction.atomic():
            member = enrol(org, team, email, role, org_wide=options["org_wide"])
            made = {
                "hook_token": issue_token(member, Token.Kind.HOOK, "Bootstrap", actor=None)[1],
                "api_token": issue_token(member, Token.Kind.API, "Bootstrap", actor=None)[1],
                "login_url": sign_in_url(member),
            }
        if options["json"]:
            self.stdout.write(json.dumps(made))
        else:
            self.stdout.write(
                f"{member} is in {member.organization}/{member.team}. These are shown once:\n"
                f"  Hook token  {made['hook_token']}\n"
                f"  API token   {made['api_token']}\n"
                f"  Sign in     {made['login_url']}"
            )
