"""An organization with one of everything, made as its people and their agents would make it."""

from django.test import Client
from rest_framework.test import APIClient

from approvals.analysis import pipeline
from approvals.fleet import devices, machines, trust_rules
from approvals.holds import exceptions, freezes, reports, reviews
from approvals.holds.models import Approval, SlackApp
from approvals.holds.notifications import channels
from approvals.mcp.servers import register_server
from approvals.sessions.stores import LocalStore
from approvals.simulation.replay import advance
from audit.findings import analyze_batch
from audit.models import Finding, Record
from audit.rollups.folding import catch_up
from audit.support.encryption import seal
from frontend.auth.oidc import callback_url
from policies.replay import runs
from policies.sets import publishing
from policies.sets.applying import Placement
from policies.sets.planning import plan_file
from policies.tenants import destinations, erasure, invitations
from policies.tenants.enrolment import enrol
from policies.tenants.models import Organization, Role
from policies.tenants.providers import set_provider
from policies.tenants.service_accounts import create_account
from policies.tenants.tokens import issue_token
from tests.support import hooks
from tests.support.gates import GateRig
from tests.support.issuers import Issuer

#: In everything that an agent sends or a person types.
MARKUP = "<img src=x onerror=alert(1)>"
#: In all that the developer's agent sends, and nowhere else.
PRIVATE = "canary"
RULES = f"""name: house
description: "{MARKUP}"
rules:
  - {{id: deploys, effect: review, reason: "{MARKUP}", match: {{command: deploy}}}}
  - {{id: banned, effect: deny, reason: "{MARKUP}", match: {{command: wipe}}}}
"""
#: Organization, team, role, and whether that role is held in every team.
PEOPLE = {
    "owner": ("acme", "ops", Role.OWNER, False),
    "org admin": ("acme", "ops", Role.ADMIN, True),
    "org reviewer": ("acme", "ops", Role.REVIEWER, True),
    "org auditor": ("acme", "ops", Role.AUDITOR, True),
    "auditor": ("acme", "web", Role.AUDITOR, False),
    "admin": ("acme", "web", Role.ADMIN, False),
    "reviewer": ("acme", "web", Role.REVIEWER, False),
    "other admin": ("acme", "ops", Role.ADMIN, False),
    "developer": ("acme", "web", Role.DEVELOPER, False),
    "peer": ("acme", "web", Role.DEVELOPER, False),
    "stranger": ("rival", "web", Role.OWNER, False),
}


class World:
    """`names` has the id of each thing. All that belongs to a person is the developer's."""

    def __init__(self, folder, provider):
        self.people = {
            name: enrol(org, team, f"{name.replace(' ', '-')}@example.com", role, org_wide=wide)
            for name, (org, team, role, wide) in PEOPLE.items()
        }
        self.owner, self.developer = self.people["owner"], self.people["developer"]
        self.names = {"person": self.developer.id}
        self.api_tokens, self.cookies = {}, {}
        for name, member in self.people.items():
            self.api_tokens[name] = issue_token(member, "api", MARKUP, actor=member)[1]
            (browser := Client()).force_login(member.user)
            self.cookies[name] = browser.cookies["sessionid"].value
        token, self.hook_token = issue_token(self.developer, "hook", MARKUP, actor=self.developer)
        self.keep(token=token)
        self.publish()
        with GateRig(folder, LocalStore(), self.hook_token) as gate:
            self.work(gate)
        self.administer(provider)
        self.erase_a_change()

        self.roll_out()

    def keep(self, **things):
        self.names |= {name: thing.id for name, thing in things.items()}

    def publish(self):
        owner = self.owner
        for source in (RULES, RULES + "# Second.\n"):
            self.house = publishing.save_draft(owner.organization, source, actor=owner)
            publishing.publish_to(self.house, [self.developer.team], MARKUP, actor=owner)
        self.keep(set=self.house)

    def work(self, gate):
        text = f"{PRIVATE} {MARKUP}"
        where = {"session": text, "cwd": f"/home/dev/{text}"}

        def send(body):
            return gate.record(gate.post(body, headers={"Hookgate-Host": text}))

        send(hooks.event("SessionStart", source="startup", **where))
        send(hooks.event("UserPromptSubmit", prompt=text, **where))
        send(hooks.pre(text, {text: text}, **where))
        send(hooks.bash(f"echo '{text}'", **where))
        send(hooks.post("Bash", {"command": "env"}, f"{text} {hooks.AWS_KEY}", **where))
        denials = [send(hooks.bash(f"wipe {n} '{text}'", **where)) for n in range(3)]
        for n in range(2):
            send(hooks.bash(f"deploy {n} '{text}'", **where))
        send(hooks.event("SessionEnd", reason=text, **where))
        org_id, developer, owner = self.owner.organization_id, self.developer, self.owner
        while analyze_batch(org_id, "analysis", pipeline.analyze):
            pass
        catch_up(org_id)

        waiting, approved = Approval.objects.order_by("id")
        reviews.approve(approved, MARKUP, 30, actor=owner, in_browser=True)
        report, confirmed = (
            reports.report_wrong_block(denial, text, actor=developer) for denial in denials[1:]
        )
        reports.settle(confirmed, True, MARKUP, actor=owner)
        self.names["session"] = text
        self.keep(
            decision=denials[0],
            approval=waiting,
            approved=approved,
            report=report,
            confirmed=confirmed,
            finding=Finding.objects.get(rule="analysis.secret"),
            change=Record.objects.filter(event="token.issued", person=developer.email).first(),
            exception=exceptions.ask_for_exception(
                "banned", text, command=f"wipe 0 '{text}'", record=denials[0], actor=developer
            ),
        )

    def administer(self, provider):
        owner, team = self.owner, self.developer.team
        draft = RULES.replace("command: wipe", "command: echo")
        self.house = publishing.save_draft(owner.organization, draft, actor=owner)
        replay = runs.start(self.house, [team], actor=owner)
        while advance(replay.id):
            pass
        plan = plan_file(owner.organization, "name: planned", Placement([team]), actor=owner)
        self.keep(plan=runs.start_planned(owner.organization, plan, actor=owner))
        address = "https://siem.example.com/hook"  # no worker runs, so nothing is sent
        self.keep(
            replay=replay,
            account=create_account(MARKUP, team, ["hooks"], actor=owner)[0],
            service_token=issue_token(owner, "hook", MARKUP, service_team=team, actor=owner)[0],
            freeze=freezes.freeze("person", self.developer.email, MARKUP, actor=owner),
            channel=channels.add_channel("webhook", address, team, actor=owner)[0],
            invitation=invitations.invite("new@example.com", team, actor=owner)[0],
            server=register_server("docs", {"url": address}, actor=owner),
            destination=destinations.add_destination(
                owner, kind="webhook", url=address, format="jsonl"
            )[0],
        )
        SlackApp.objects.create(
            organization=owner.organization,
            workspace_id="T1",
            workspace=MARKUP,
            sealed_token=seal("xoxb-made-up"),
            sealed_signing_secret=seal("0" * 32),
        )
        registered = provider.register(callback_url("acme"))
        set_provider(**registered, groups=[(MARKUP, team, Role.DEVELOPER)], actor=owner)
        self.house.refresh_from_db()
        Organization.objects.update(accepted_rules=1)  # as after an upgrade
        self.names |= registered | {"revision": self.house.revision}
        self.names["code"] = devices.begin(MARKUP, "acme", "127.0.0.1")[0]

    def erase_a_change(self):
        change = Record.objects.filter(event="token.issued", person=self.owner.email).first()
        ordered = erasure.order_for_record(change.id, "change", actor=self.owner)
        self.keep(erasure=erasure.carry_out(ordered))

    def roll_out(self):
        owner, team = self.owner, self.developer.team
        key = create_account(f"mdm {MARKUP}", owner.team, ["enrol"], actor=owner)[0].member
        self.keep(machine=machines.enrol_machine(self.developer.email, MARKUP, actor=key)[0])
        with Issuer() as issuer:  # its keys stay cached
            terms = issuer.url, f"repo:acme/{MARKUP}", MARKUP
            self.keep(trust_rule=trust_rules.add_rule(f"ci {MARKUP}", team, *terms, actor=owner))
            self.names["id_token"] = issuer.token(sub=terms[1], aud=MARKUP)

    def browser(self, name):
        browser = Client()
        if name in self.cookies:
            browser.cookies["sessionid"] = self.cookies[name]
        return browser

    def api(self, name):
        secret = self.hook_token if name == "agent" else self.api_tokens.get(name)
        return APIClient(headers={"Authorization": f"Bearer {secret}"} if secret else {})
