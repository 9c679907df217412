"""An organization's Slack app: its manifest and its credentials.

Whoever knows the signing secret can press a button as any linked member, so only owners set it.
"""

import re
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction

from approvals.holds.models import Channel, SlackApp
from approvals.holds.notifications.channels import remove_channel
from approvals.holds.slack.api import Client, SlackError
from audit.changes import record_change
from audit.ingest.entries import column_text
from audit.support.encryption import seal
from policies.tenants.access import require
from policies.tenants.models import Member, Organization, Role

COMMAND = "/hookgate"
_TOKEN = re.compile(r"xoxb-[A-Za-z0-9-]{1,250}")
_SIGNING_SECRET = re.compile(r"[A-Za-z0-9]{32,128}")


def app_of(organization: Organization) -> SlackApp | None:
    return SlackApp.objects.filter(organization=organization).first()


def page_of(organization: Organization) -> str:
    return f"{settings.HOOKGATE_URL}/orgs/{organization.slug}/slack"


def manifest(organization: Organization) -> dict[str, Any]:
    url = f"{page_of(organization)}/requests"
    command = {
        "command": COMMAND,
        "url": url,
        "description": "Link your Slack account to Hookgate",
        "usage_hint": "link CODE",
        "should_escape": False,
    }
    return {
        "display_information": {
            "name": "Hookgate",
            "description": "Approve or reject coding agents' held calls.",
        },
        "features": {"bot_user": {"display_name": "Hookgate"}, "slash_commands": [command]},
        "oauth_config": {"scopes": {"bot": ["chat:write", "commands"]}},
        "settings": {
            "interactivity": {"is_enabled": True, "request_url": url},
            "org_deploy_enabled": False,
            "socket_mode_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def connect(token: str = "", signing_secret: str = "", *, actor: Member) -> SlackApp:
    """Once there is an app, either can be left empty to keep it."""
    require(actor, Role.OWNER)
    token, signing_secret, organization = token.strip(), signing_secret.strip(), actor.organization
    if token and not _TOKEN.fullmatch(token):
        raise ValidationError({"token": "Enter the Bot User OAuth Token, which starts with xoxb-."})
    if signing_secret and not _SIGNING_SECRET.fullmatch(signing_secret):
        raise ValidationError({"signing_secret": "A signing secret is 32 letters and digits."})
    workspace = _workspace_of(token) if token else None
    with transaction.atomic():
        organization.lock()
        app = app_of(organization) or SlackApp(organization=organization)
        if not (app.pk and (token or signing_secret)) and not (token and signing_secret):
            raise ValidationError("Enter the bot token and the signing secret.")
        if workspace:
            if app.pk and app.workspace_id != workspace[0]:
                problem = f"This token is for another workspace. Disconnect {app.workspace} first."
                raise ValidationError({"token": problem})
            app.workspace_id, app.workspace = workspace
            app.sealed_token = seal(token)
        if signing_secret:
            app.sealed_signing_secret = seal(signing_secret)
        event = "slack.updated" if app.pk else "slack.connected"
        app.save()
        given = {"bot token": token, "signing secret": signing_secret}
        after = {"workspace": app.workspace_id, "entered": [one for one in given if given[one]]}
        record_change(organization.id, actor, event, str(app), after=after)
    return app


def _workspace_of(token: str) -> tuple[str, str]:
    """Its id and its name."""
    try:
        found = Client(token).auth_test()
    except SlackError as error:
        problem = f"Slack refused this token ({error.code})." if error.code else str(error)
        raise ValidationError({"token": problem}) from None
    if not (workspace_id := column_text(str(found.get("team_id") or ""), 100)):
        raise ValidationError({"token": "Install the app in one workspace, and enter that token."})
    return workspace_id, column_text(str(found.get("team") or workspace_id), 100)


@transaction.atomic
def disconnect(*, actor: Member) -> None:
    """Its channels and its links go with it."""
    require(actor, Role.OWNER)
    actor.organization.lock()
    if not (app := app_of(actor.organization)):
        raise ValidationError("No Slack app is connected.")
    for channel in actor.organization.channels.filter(kind=Channel.Kind.SLACK_APP):
        remove_channel(channel, actor=actor)
    record_change(actor.organization_id, actor, "slack.disconnected", str(app))
    app.delete()
