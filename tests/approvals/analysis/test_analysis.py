from approvals.analysis import tasks
from audit.cursors import organizations_behind
from audit.models import Cursor, Finding
from policies.teams.switches import set_switches
from tests.support.hooks import AWS_KEY, GITHUB_TOKEN, bash, post


def analyze(gate, member):
    gate.ship()
    tasks.analyze(str(member.organization_id))
    return list(Finding.objects.filter(rule="analysis.secret").order_by("id"))


def test_a_secret_in_a_result_is_one_finding_for_each_session(gate, owner):
    first = gate.post(post("Bash", {"command": "env"}, {"stdout": f"A=1\nKEY={AWS_KEY}\n"}))
    gate.post(post("Bash", {"command": "env"}, AWS_KEY))
    gate.post(post("Bash", {"command": "env"}, AWS_KEY, session="s2"))
    gate.post(bash(f"echo {GITHUB_TOKEN}"))  # nothing has run yet
    gate.ship()
    assert organizations_behind(tasks.READER) == [owner.organization_id]

    one, two = analyze(gate, owner)
    assert (one.session, one.severity, one.record_id) == ("s1", "high", gate.record(first).id)
    assert (one.details["kind"], one.details["part"]) == ("aws-access-key", "output")
    assert (two.session, two.details) == ("s2", one.details)
    assert AWS_KEY not in str(Finding.objects.values())
    assert analyze(gate, owner) == [one, two]  # their own records raise nothing
    assert organizations_behind(tasks.READER) == []

    Cursor.objects.update(seq=0)
    assert analyze(gate, owner) == [one, two]


def test_a_team_can_switch_it_off(gate, owner):
    set_switches(owner.team, {"disabled_rules": ["analysis.*"]}, actor=owner)
    gate.catch_up()
    gate.post(post("Bash", {"command": "env"}, AWS_KEY))
    assert analyze(gate, owner) == []
