"""No page or list asks the database more often because it has more to show."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.analysis.models import SessionLog
from approvals.holds.models import Approval, Channel, Freeze, Report, RuleException, Vote
from approvals.mcp.models import McpServer
from audit.ingest.entries import new_id
from audit.integrity import chain
from audit.models import Destination, Finding
from audit.rollups.folding import catch_up
from policies.models import Assignment, StoredSet, Version
from policies.replay.models import Replay, Result
from policies.tenants.models import Invitation, Member, Role, Team, TeamRole, Token, User
from tests.support.records import entry_of
from tests.support.routes import AUDIENCES, CALLS

MORE = range(10, 110)
#: What these ask depends on which checkpoints exist, and they list nothing.
SIGNING = ("/trail", "/trail/export.jsonl")


def copy(model, changes=lambda n: {}, **which):
    """A hundred more rows like the first."""
    like = model.objects.filter(**which).values()[0]
    del like["id"]
    return model.objects.bulk_create(model(**like | changes(n)) for n in MORE)


def grow(world):
    ours = {"organization": world.owner.organization}
    teams = copy(Team, lambda n: {"slug": f"team-{n}"}, **ours)
    users = copy(User, lambda n: {"email": f"person-{n}@example.com"})
    members = copy(Member, lambda n: {"user_id": users[n - 10].id}, id=world.developer.id)
    TeamRole.objects.bulk_create(
        TeamRole(member=member, team=team, role=Role.REVIEWER)
        for member, team in zip(members, teams, strict=True)
    )
    copy(Token, lambda n: {"digest": str(n)}, member=world.developer)
    copy(Invitation, lambda n: {"email": f"guest-{n}@example.com", "digest": str(n)})
    sets = copy(StoredSet, lambda n: {"name": f"set-{n}", "current_id": None})
    for stored in sets:
        stored.current = stored.versions.create(number=1, source=f"name: {stored.name}")
        stored.save()
    copy(Assignment, lambda n: {"policy_set_id": sets[n - 10].id})
    copy(Assignment, lambda n: {"team_id": teams[n - 10].id}, policy_set=world.house)
    copy(Version, lambda n: {"number": n}, policy_set=world.house)
    for state in ("pending", "approved"):
        approvals = copy(Approval, lambda n: {"key": new_id().hex}, state=state)
    copy(Vote, lambda n: {"approval_id": approvals[n - 10].id})
    copy(Report, lambda n: {"record_id": new_id()})
    copy(Finding, lambda n: {"key": str(n)})
    copy(SessionLog, lambda n: {"key": str(n)})
    copy(McpServer, lambda n: {"name": f"server-{n}"})
    for model in (RuleException, Freeze, Channel, Destination, Replay, Result):
        copy(model)
    session = world.names["session"]
    entries = [entry_of(member, session=session, client="claude") for member in members]
    entries += [entry_of(member, kind="change", event="team.changed") for member in members]
    chain.append(world.owner.organization_id, entries)
    catch_up(world.owner.organization_id)


def measured(world):
    queries, sizes = {}, {}
    for call in CALLS:
        if call.address.endswith(SIGNING):
            continue
        for who in (
            {"owner", "developer"} & AUDIENCES[call.audience] if call.method == "GET" else ()
        ):
            with CaptureQueriesContext(connection) as made:
                answer = call.send(world, who)
            assert answer.status_code < 400
            queries[str(call), who], sizes[str(call), who] = len(made), len(answer.whole)
    return queries, sizes


@pytest.mark.usefixtures("unnoted_tokens")
def test_a_hundred_more_of_everything_take_no_more_queries(world):
    before, small = measured(world)
    grow(world)
    after, large = measured(world)
    assert {key: (before[key], now) for key, now in after.items() if now != before[key]} == {}
    grown = {
        call.rpartition("/")[2] for call, who in large if large[call, who] > 2 * small[call, who]
    }
    assert grown >= {
        *("approvals", "channels", "coverage", "decisions", "destinations"),
        *("exceptions", "findings", "freezes", "invitations", "mcp-servers", "people", "policies"),
        *("policy-sets", "replays", "reports", "results", "reviews", "teams", "tokens", "versions"),
    }
