"""A program that uses every operation of the API, through HTTP alone.

`make_release` runs it against a release, to fill an organization with some of everything. The tests
run it against today's service, as a program written for that release.
"""

from string import Formatter

from tests.support import hooks
from tests.support.programs import eventually

RULES = """name: house
description: "Naïve rules, with \\"quotes\\", a \\\\ and 🔒"
rules:
  - {id: deploys, effect: review, reason: A second person looks., match: {command: deploy}}
  - id: banned
    effect: deny
    reason: Nobody wipes.
    match: {command: wipe}
"""
#: Held calls are answered at once, and the mocks on loopback can be reached.
SETTINGS = {"HOOKGATE_HOLD_SECONDS": "0", "HOOKGATE_OUTBOUND_ALLOW": "127.0.0.1/32,::1/128"}


class Tour:
    """`calls` has the method, the path as the schema spells it, and the answer of each call."""

    def __init__(self, owner, developer, receiver_url, provider):
        self.owner, self.developer = owner, developer
        self.receiver_url, self.provider = receiver_url, provider
        self.calls = []

    def run(self):
        self.teams()
        self.policy_sets()
        self.receivers()
        self.agent()
        self.approvals()
        self.exceptions_and_reports()
        self.drafts()
        self.people()
        self.devices()
        self.trail()
        return self

    def call(self, request, *ids, body=None, token=None, **query):
        method, path = request.split()
        path = path if path.startswith("/") else "/api/v1/orgs/{org}/" + path
        names = [name for _, name, _, _ in Formatter().parse(path) if name not in (None, "org")]
        answer = self.owner.service.http.request(
            method,
            path.format(org=self.owner.org, **dict(zip(names, ids, strict=True))),
            headers={"Authorization": f"Bearer {token or self.owner.api_token}"},
            json=body,
            params=query,
        )
        assert answer.is_success, (request, answer.status_code, answer.text)
        self.calls.append((method.lower(), path, answer))
        return answer.json() if answer.headers.get("Content-Type") == "application/json" else None

    def listed(self, path, at_least=1, *ids, **query):
        def enough():
            results = self.call(f"GET {path}", *ids, **query)["results"]
            return len(results) >= at_least and results

        return eventually(enough, 90)

    def teams(self):
        for slug in ("data", "mobile"):
            self.call("POST teams", body={"slug": slug})
        switches = {"dry_run": True, "on_error": "deny", "metadata_only": True}
        self.call("PATCH teams/{team}", "data", body=switches | {"disabled_rules": ["facts.*"]})
        self.call("POST team-changes", body={"teams": ["mobile"], "profile": "strict"})
        self.call(
            "PUT teams/{team}/rules/{rule}", "mobile", "git.skip-hooks", body={"switch": "off"}
        )
        self.call("GET teams")
        self.call("GET teams/{team}", "data")
        self.call("GET teams/{team}/rules", "mobile")

    def edit(self, request, *ids, **body):
        revision = self.call("GET policy-sets/{id}/draft", self.house)["revision"]
        return self.call(request, self.house, *ids, body=body | {"revision": revision})

    def policy_sets(self):
        self.call("POST policy-sets/check", body={"source": RULES})
        self.house = self.call("POST policy-sets", body={"source": RULES})["id"]
        self.edit("POST policy-sets/{id}/versions", note="First")
        self.edit("PUT policy-sets/{id}/draft", source=RULES + "# Second.\n")
        self.edit("POST policy-sets/{id}/versions", note="Second")
        self.edit("POST policy-sets/{id}/versions/{number}/roll-back", 1)
        for baseline in (True, False):
            self.call("PUT policy-sets/{id}/baseline", self.house, body={"baseline": baseline})
        for team in ("web", "data", "mobile"):
            trial = {"dry_run": team != "web"}
            self.call("PUT policy-sets/{id}/teams/{team}", self.house, team, body=trial)
        self.call("DELETE policy-sets/{id}/teams/{team}", self.house, "data")
        self.call("GET policy-sets")
        self.call("GET policy-sets/{id}", self.house)
        self.call("GET policy-sets/{id}/versions", self.house)
        self.call("GET policy-sets/{id}/versions/{number}", self.house, 2)
        self.call("POST playground", body={"text": "wipe all"})

    def two_less_one(self, path, body, spare):
        """Make two, read them, and delete the spare one. Returns the other as it was made."""
        kept, gone = (self.call(f"POST {path}", body=body | more) for more in ({}, spare))
        self.call(f"GET {path}")
        self.call(f"GET {path}/{{id}}", kept["id"])
        self.call(f"DELETE {path}/{{id}}", gone["id"])
        return kept

    def receivers(self):
        url = self.receiver_url
        webhook = {"kind": "webhook", "target": f"{url}/notices", "team": "web"}
        self.channel = self.two_less_one("channels", webhook, {"kind": "slack"})
        self.call("POST channels/{id}/test", self.channel["id"])
        siem = {"kind": "webhook", "url": f"{url}/siem"}
        self.destination = self.two_less_one("trail/destinations", siem, {"format": "ocsf"})
        mcp = {"name": "docs", "url": f"{url}/mcp", "headers": {"X-Key": "made-up"}}
        server = self.two_less_one("mcp-servers", mcp, {"name": "spare"})["id"]
        self.call("PATCH mcp-servers/{id}", server, body={"url": f"{url}/docs"})
        self.call("POST mcp-servers/{id}/reconnect", server)

    def agent(self):
        send = self.developer.hook
        eventually(lambda: hooks.decision(send(hooks.bash("wipe all"))) == "deny")
        for body in (
            hooks.event("SessionStart", source="startup"),
            hooks.event("UserPromptSubmit", prompt="Tidy up \\ the\tcafé 🔒\r\n\0\u2028"),
            hooks.pre("Write", {"file_path": f"{hooks.PROJECT}/é.py", "content": "x = 1\n"}),
            hooks.bash("curl https://example.com/a\0b"),
            hooks.post("Bash", {"command": "env"}, f"KEY={hooks.AWS_KEY}"),
            *(hooks.bash(f"{program} {n}") for program in ("wipe", "deploy") for n in range(4)),
            hooks.event("SessionEnd", reason="exit"),
        ):
            assert send(body).status_code == 200
        self.denials = [one["id"] for one in self.listed("decisions", 5, rule="banned")]
        self.call("GET decisions/{id}", self.denials[0])
        finding = self.listed("findings")[0]["id"]
        self.call("GET findings/{id}", finding)
        self.call("PATCH findings/{id}", finding, body={"state": "acknowledged"})
        self.listed("reviews")

    def approvals(self):
        approved, withdrawn, rejected, waiting = (one["id"] for one in self.listed("approvals", 4))
        for id in (approved, withdrawn):
            self.call("POST approvals/{id}/approve", id, body={"note": "Go on.", "minutes": 30})
        self.call("POST approvals/{id}/withdraw", withdrawn)
        self.call("POST approvals/{id}/reject", rejected, body={"note": "Not today."})
        self.call("GET approvals/{id}", waiting)
        self.call("GET approval-figures")
        person = {"scope": "person", "target": "frozen@example.com", "reason": "A lost laptop."}
        self.two_less_one("freezes", person, {"scope": "team", "target": "mobile"})

    def exceptions_and_reports(self):
        developer = self.developer.api_token
        steps = ((), ("approve",), ("reject",), ("approve", "revoke"))
        for denial, actions in zip(self.denials, steps, strict=False):
            asked = {"rule": "banned", "reason": "Once.", "decision": denial, "command": "wipe tmp"}
            id = self.call("POST exceptions", body=asked, token=developer)["id"]
            for action in actions:
                self.call(f"POST exceptions/{{id}}/{action}", id)
        self.call("GET exceptions")
        self.call("GET exceptions/{id}", id)
        steps = ((), ("dismiss",), ("confirm", "save-as-test"))
        for denial, actions in zip(self.denials, steps, strict=False):
            id = self.call("POST reports", body={"decision": denial}, token=developer)["id"]
            for action in actions:
                self.call(f"POST reports/{{id}}/{action}", id)
        self.call("GET reports")
        self.call("GET reports/{id}", id)

    def drafts(self):
        self.edit("POST policy-sets/{id}/draft/discard")
        self.edit("PUT policy-sets/{id}/draft/rules/{rule}", "banned", rule=None)
        self.call("GET policy-sets/{id}/diff", self.house)
        self.call("GET decisions/{id}/rule", self.denials[0])
        rule = {"key": "command", "pattern": "wipe", "effect": "warn", "set_name": "second"}
        self.call("POST decisions/{id}/rule", self.denials[0], body=rule)
        replay = self.call("POST policy-sets/{id}/replays", self.house, body={"teams": ["web"]})
        eventually(lambda: self.call("GET replays/{id}", replay["id"])["state"] == "done", 90)
        self.listed("replays/{id}/results", 1, replay["id"])
        self.call("GET replays/{id}/report", replay["id"])
        self.call("POST replays/{id}/cancel", replay["id"])
        self.call("GET policy-sets/{id}/replays", self.house)

    def people(self):
        self.call("GET me")
        ids = {one["email"]: one["id"] for one in self.listed("people")}
        roles = {"team_roles": {"mobile": "reviewer"}}
        self.call("PATCH people/{id}", ids["dev@example.com"], body=roles)
        self.call("GET people/{id}", ids["dev@example.com"])
        self.call("DELETE people/{id}", ids["leaver@example.com"])
        for name in ("new", "unwanted"):
            invited = {"email": f"{name}@example.com", "team": "web"}
            id = self.call("POST invitations", body=invited)["id"]
        self.call("DELETE invitations/{id}", id)
        self.call("GET invitations")
        client = self.provider.register(f"{self.owner.service.url}/callback")
        self.call("PUT sign-in-settings", body=client)
        self.call("DELETE sign-in-settings")
        groups = [{"group": "leads", "team": "web", "role": "admin"}]
        self.call("PUT sign-in-settings", body=client | {"groups": groups})
        self.call("GET sign-in-settings")

    def devices(self):
        first, second = (self.call("POST tokens", body={"name": n, "kind": "hook"}) for n in "ab")
        self.revoked_token = second["token"]
        self.call("DELETE tokens/{id}", first["id"])
        self.call("GET /api/v1/connection", token=self.revoked_token)
        self.call("DELETE /api/v1/connection", token=self.revoked_token)
        self.call("GET tokens")
        begun = self.call("POST /api/v1/device-codes", body={"host": "laptop"})
        self.call("POST /api/v1/device-codes/claim", body={"device_code": begun["device_code"]})
        for path in ("connect", "coverage", "overview", "checklist"):
            self.call(f"GET {path}")
        self.call("PUT checklist", body={"hidden": True})

    def trail(self):
        self.call("PATCH trail/settings", body={"secret_patterns": ["acme_[0-9]{12}"]})
        self.call("GET changes/{id}", self.listed("changes")[0]["id"])
        for path in ("trail", "trail/settings", "trail/feed"):
            self.call(f"GET {path}")
        for path, ending in (("trail", "jsonl"), ("decisions", "ocsf"), ("changes", "csv")):
            self.call(f"GET {path}/export.{{ending}}", ending)


def enrol(service, org):
    """The people whom a tour needs. Returns the owner's account and the developer's."""
    owner = service.bootstrap(org, "web", "owner@example.com")
    others = [
        service.bootstrap(org, "web", f"{name}@example.com", "--role", "developer")
        for name in ("dev", "frozen", "leaver")
    ]
    return owner, others[0]
