"""What the commands share: plain errors, and finding what their options name."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import Error, connection
from django.urls import reverse

from approvals.health import database
from deploy.runtime.migration import migrate
from policies.engine.rules import PolicyError
from policies.tenants.models import Member, Organization, Team
from policies.tenants.tokens import issue_sign_in_link


class HookgateCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        except PolicyError as error:
            raise CommandError(f"The policy was refused.\n{error}") from error
        except Error as error:
            if not database.diagnose(error):
                raise
            raise CommandError(database.describe(error)) from error


def organization_named(slug: str) -> Organization:
    name = connection.settings_dict["NAME"]
    if isinstance(name, Path) and not name.exists():  # connecting would make an empty one
        raise CommandError(
            f"There is no organization {slug!r} here, as {name.parent} holds no database, and"
            " nothing was changed. `policy plan`, `policy apply` and `explain` reach a service"
            " with --url. On the server, use the settings that `serve` has."
            " `hookgate bootstrap` makes a new database."
        )
    migrate()
    if found := Organization.objects.filter(slug=slug).first():
        return found
    raise CommandError(f"There is no organization {slug!r}. `hookgate bootstrap` makes one.")


def team_named(organization: Organization, slug: str) -> Team:
    if found := organization.teams.filter(slug=slug).first():
        return found
    known = ", ".join(team.slug for team in organization.teams.all())
    raise CommandError(f"{organization} has no team {slug!r}. Its teams are: {known}.")


def sign_in_url(member: Member) -> str:
    return settings.HOOKGATE_URL + reverse("sign-in-link", args=[issue_sign_in_link(member)])


def read_text(name: str) -> str:
    """A file's text; `-` is standard input."""
    try:
        return Path("/dev/stdin" if name == "-" else name).read_text("utf-8-sig")
    except OSError as error:
        raise CommandError(f"{name} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CommandError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
