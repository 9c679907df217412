import pytest

from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token

RULES = """name: house
rules:
  # The ordinary case.
  - id: deploys
    effect: review
    reason: Deploys need a second person.
    match: {command: deploy}
  - {id: pair, effect: review, reason: Two., approvals: 2, match: {command: launch}}
  - id: named
    effect: review
    reason: Only some.
    approvers: [second@example.com, "role:owner"]
    match: {command: rotate}
  - {id: solo, effect: review, reason: Think., self_approval: true, match: {command: tidy}}
  - {id: confirm, effect: ask, reason: Be sure., match: {command: ask-me}}
  - {id: banned, effect: deny, reason: Never., match: {command: wipe}}
"""


@pytest.fixture
def publish(owner):
    def publish(source):
        stored = publishing.save_draft(owner.organization, source, actor=owner)
        publishing.publish(stored, actor=owner)
        publishing.assign(stored, owner.team, actor=owner)
        return stored

    return publish


@pytest.fixture
def house(publish):
    return publish(RULES)


@pytest.fixture
def dev(owner):
    return enrol("acme", "web", "dev@example.com", Role.DEVELOPER)


@pytest.fixture
def reviewer(owner):
    return enrol("acme", "web", "reviewer@example.com", Role.REVIEWER)


@pytest.fixture
def second(owner):
    return enrol("acme", "web", "second@example.com", Role.REVIEWER)


@pytest.fixture
def gate(start_gate, house, dev):
    """A gate that the developer calls, under the house rules."""
    rig = start_gate()
    rig.token = issue_token(dev, "hook", "laptop", actor=dev)[1]
    return rig
