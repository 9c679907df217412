"""The table of routes in tests/data/routes.yaml, as requests that can be sent."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template
from urllib.parse import quote

import yaml
from django.db import transaction
from django.urls import resolve

from frontend.api.schema import current_schema

_OWNERS = {"owner"}
_ORG_ADMINS = _OWNERS | {"org admin"}
_ADMINS = _ORG_ADMINS | {"admin"}
_REVIEWERS = _ADMINS | {"org reviewer", "reviewer"}
_AUDITORS = {"org auditor", "auditor"}
_MEMBERS = _REVIEWERS | _AUDITORS | {"developer", "peer", "other admin"}
#: An admin, reviewer or auditor is one of the developer's team; the other admin is of another.
#: The stranger owns another organization, and the agent has the developer's hook token.
AUDIENCES = {
    "owners": _OWNERS,
    "org admins": _ORG_ADMINS,
    "org reviewers": _ORG_ADMINS | {"org reviewer"},
    "org readers": _ORG_ADMINS | {"org reviewer", "org auditor"},
    "admins": _ADMINS,
    "admins and the developer": _ADMINS | {"developer"},
    "any admins": _ADMINS | {"other admin"},
    "any admins and the developer": _ADMINS | {"other admin", "developer"},
    "reviewers": _REVIEWERS,
    "reviewers and the developer": _REVIEWERS | {"developer"},
    "any readers of a team": _REVIEWERS | _AUDITORS | {"other admin"},
    "readers": _REVIEWERS | _AUDITORS | {"developer"},
    "members": _MEMBERS,
    "accounts": _MEMBERS | {"stranger"},
    "the developer": {"developer"},
    "services": set(),
    "agents": {"agent"},
    "anyone": _MEMBERS | {"stranger", "agent", "nobody"},
}


@dataclass(frozen=True)
class Call:
    method: str
    address: str
    audience: str
    body: dict

    def __str__(self):
        return f"{self.method} {self.address}"

    @property
    def in_api(self):
        return self.address.startswith("/api/")

    def url(self, world, org="acme"):
        names = {name: quote(str(value), safe="") for name, value in world.names.items()}
        return Template(self.address).substitute(names, org=org)

    def filled(self, world):
        return json.loads(Template(json.dumps(self.body)).substitute(world.names))

    def send(self, world, who, org="acme"):
        """The answer, with its whole body as `whole`. What the request changed is undone."""
        client = world.api(who) if self.in_api else world.browser(who)
        body, options = self.filled(world), {}
        if self.in_api and self.method != "GET":
            body, options = json.dumps(body), {"content_type": "application/json"}
        with transaction.atomic():
            answer = getattr(client, self.method.lower())(self.url(world, org), body, **options)
            answer.whole = b"".join(answer).decode()
            transaction.set_rollback(True)
        return answer


def operation_of(call, world):
    """What the OpenAPI schema says of it."""
    path = re.sub(r"<\w+:(\w+)>", r"{\1}", resolve(call.url(world)).route)
    return current_schema()["paths"][f"/{path}"][call.method.lower()]


def _calls():
    table = yaml.safe_load((Path(__file__).parents[1] / "data" / "routes.yaml").read_text())
    for prefix, routes in table.items():
        for rest, methods in routes.items():
            for method, terms in methods.items():
                audience, body = terms if isinstance(terms, list) else (terms, {})
                yield Call(method, prefix + rest, audience, body)


CALLS = list(_calls())
#: In the API, but not in its schema.
SELF_DESCRIPTIONS = ("/api/v1/policy-schema.json", "/api/v1/schema", "/api/v1/reference")
