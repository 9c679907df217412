"""A company of 600, from the directory to the gate."""

import pytest
from rest_framework.test import APIClient

from policies.tenants.mappings import set_directory_mappings
from policies.tenants.models import Role
from policies.tenants.service_accounts import create_account
from tests.support.hooks import bash, decision


@pytest.mark.slow
def test_600_are_provisioned_and_a_leavers_enrolled_machine_is_denied(gate, scim, owner):
    staff = owner.organization.teams.create(slug="staff")
    set_directory_mappings([("everyone", staff, Role.DEVELOPER)], actor=owner)
    people = [scim.add(f"p{number}@corp.example") for number in range(600)]
    scim.add_group("everyone", *people)
    assert staff.members.count() == 600

    key = create_account("intune", owner.team, ["enrol"], actor=owner)[1]
    intune = APIClient(headers={"Authorization": f"Bearer {key}"})
    machine = {"email": "p7@corp.example", "machine": "C02X"}
    gate.token = intune.post("/api/v1/enrolments", machine, format="json").json()["token"]
    gate.catch_up()
    record = gate.record(gate.post(bash("ls")))
    assert (record.person, record.team, record.verdict) == ("p7@corp.example", "staff", "pass")

    scim.patch(people[7], {"op": "Replace", "path": "active", "value": "False"})
    gate.catch_up()
    assert decision(gate.post(bash("ls"))) == "deny" and staff.members.count() == 599
