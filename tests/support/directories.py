"""A directory's side of SCIM, through Django's test client."""

import json

from django.test import Client

from policies.tenants.service_accounts import create_account

USER = "urn:ietf:params:scim:schemas:core:2.0:User"
GROUP = "urn:ietf:params:scim:schemas:core:2.0:Group"
ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"
SCIM_JSON = "application/scim+json"


class Directory:
    def __init__(self, owner):
        self.account, self.token = create_account("okta", owner.team, ["scim"], actor=owner)
        self.url = f"/scim/v2/{owner.organization.slug}/"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.client = Client(headers=headers, enforce_csrf_checks=True)

    def send(self, method, path, body=""):
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        return self.client.generic(method, self.url + path, body, SCIM_JSON)

    def get(self, path, **query):
        answer = self.client.get(self.url + path, query)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def found(self, path, filter, **query):
        return self.get(path, filter=filter, **query).get("Resources", [])

    def add(self, name, **more):
        return self._made("Users", {"schemas": [USER], "userName": name, **more})

    def add_group(self, name, *people):
        members = [{"value": person.partition("/")[2]} for person in people]
        return self._made("Groups", {"schemas": [GROUP], "displayName": name, "members": members})

    def patch(self, path, *operations):
        return self.send("PATCH", path, {"schemas": [PATCH], "Operations": operations})

    def set(self, path, **values):
        return self.patch(path, {"op": "replace", "value": values})

    def _made(self, path, body):
        """The new resource's path."""
        answer = self.send("POST", path, body)
        assert answer.status_code == 201, answer.text
        return f"{path}/{answer.json()['id']}"
