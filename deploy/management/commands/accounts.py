import json
from argparse import ArgumentParser
from datetime import datetime, timedelta
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from deploy.management.base import HookgateCommand, organization_named, team_named
from policies.tenants import rotation, service_accounts
from policies.tenants.models import Organization, Scope, ServiceAccount, Token
from policies.tenants.tokens import working

MOST_DAYS = 36_500


class Command(HookgateCommand):
    help = "Make, list, rotate and remove service accounts, or convert a service token into one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        listing = actions.add_parser("list", help="the accounts, and service tokens to convert")
        create = actions.add_parser("create", help="make an account, and print its token")
        rotate = actions.add_parser("rotate", help="print a new token for an account")
        remove = actions.add_parser("remove", help="remove an account, and revoke its tokens")
        convert = actions.add_parser("convert", help="make a service token into an account")
        for action in (listing, create, rotate, remove, convert):
            action.add_argument("--org", required=True)
        for action in (create, rotate, remove):
            action.add_argument("name")
        create.add_argument("--team", required=True, help="whose policy its hook calls follow")
        convert.add_argument("id", help="the token's id, as `list` shows it")
        convert.add_argument("--name", default="", help="by default, the token's")
        for action in (create, convert):
            action.add_argument(
                "--scope",
                action="append",
                choices=Scope.values,
                type=str.lower,
                default=[],
                help="may be given more than once",
            )
            action.add_argument(
                "--team-only",
                dest="org_wide",
                action="store_const",
                const=False,
                help="it reads and publishes for its own team alone",
            )
        rotate.add_argument(
            "--overlap-hours",
            type=float,
            default=rotation.OVERLAP_HOURS,
            help="how long the old token works on (default: %(default)s)",
        )
        for action in (create, rotate):
            action.add_argument("--days", type=int, help="after which the new token expires")
            action.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, action: str, org: str, **options: Any) -> None:
        getattr(self, f"_{action}")(organization_named(org), options)

    def _list(self, organization: Organization, _: dict[str, Any]) -> None:
        for account in organization.service_accounts.all():
            reach = "every team" if account.org_wide else f"team {account.team}"
            self.stdout.write(f"{account}: {', '.join(account.scopes)} ({reach})")
            lines = map(_described, account.member.tokens.filter(working()))
            self.stdout.write("  " + ("\n  ".join(lines) or "No token works. Rotate it."))
        for token in _service_tokens(organization):
            self.stdout.write(f"Service token {token.id}: {token.name}, acting as {token.member}")
            self.stdout.write(f"  {_described(token)}")

    def _create(self, organization: Organization, options: dict[str, Any]) -> None:
        account, secret = service_accounts.create_account(
            options["name"],
            team_named(organization, options["team"]),
            options["scope"],
            org_wide=options["org_wide"],
            expires_at=_expiry(options["days"]),
            actor=None,
        )
        self._show(account, secret, options)

    def _rotate(self, organization: Organization, options: dict[str, Any]) -> None:
        account, expires_at = _account(organization, options["name"]), _expiry(options["days"])
        made = rotation.rotate_account(account, options["overlap_hours"], expires_at, actor=None)
        self._show(account, made[1], options)

    def _remove(self, organization: Organization, options: dict[str, Any]) -> None:
        account = _account(organization, options["name"])
        service_accounts.remove_account(account, actor=None)
        self.stdout.write(f"Removed {account}.")

    def _convert(self, organization: Organization, options: dict[str, Any]) -> None:
        tokens = {str(token.id): token for token in _service_tokens(organization)}
        if (token := tokens.get(options["id"].strip().lower())) is None:
            raise CommandError(f"{organization} has no service token with that id.")
        account = service_accounts.convert_token(
            token, options["name"], options["scope"], options["org_wide"], actor=None
        )
        self.stdout.write(f"{account} is now a service account, with the same token.")

    def _show(self, account: ServiceAccount, secret: str, options: dict[str, Any]) -> None:
        if options["json"]:
            self.stdout.write(json.dumps({"id": str(account.id), "token": secret}))
        else:
            self.stdout.write(f"The token of {account} is shown once:\n  {secret}")


def _account(organization: Organization, name: str) -> ServiceAccount:
    if found := organization.service_accounts.filter(key=" ".join(name.lower().split())).first():
        return found
    raise CommandError(f"{organization} has no service account {name!r}.")


def _service_tokens(organization: Organization) -> list[Token]:
    tokens = Token.objects.filter(working(), member__in=organization.members.all())
    return list(tokens.filter(rotated_at=None).exclude(service_team=None))


def _expiry(days: int | None) -> datetime | None:
    if days is None:
        return None
    if not 1 <= days <= MOST_DAYS:
        raise CommandError(f"--days takes 1 to {MOST_DAYS}.")
    return timezone.now() + timedelta(days=days)


def _described(token: Token) -> str:
    used, ends = (
        f"{time:%Y-%m-%d %H:%M} UTC" if time else "never"
        for time in (token.last_used_at, token.expires_at)
    )
    return f"{token.prefix}…  last used: {used}  expires: {ends}"
