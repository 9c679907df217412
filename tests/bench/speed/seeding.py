"""Makes an organization in a running service, and prints its teams' hook tokens.

python -m tests.bench.speed.seeding ORG TEAMS RULES
"""

import json
import sys

import django


def rule(number):
    """Rules about the programs and folders that the calls use, which none of them matches."""
    matches = [
        {"command": f"deploy-{number} apply --force"},
        {"command": f"git push origin release-{number}"},
        {"command": f"python manage.py purge_{number}"},
        {"writes": f"**/service-{number}/config/*.py"},
        {"reads": f"**/vault-{number}/**"},
        {"deletes": f"./data-{number}/**"},
        {"host": f"*.internal-{number}.example"},
        {"mcp": f"server-{number}"},
        {"writes": "**/*.py", "content": rf"legacy_call_{number}\("},
        {"command": f"kubectl delete --context prod-{number}"},
    ]
    match = matches[number % len(matches)]
    return {"id": f"rule-{number}", "effect": "deny", "reason": "Not here.", "match": match}


def seed(org, teams, rules):
    from django.db import transaction

    from policies.sets.publishing import assign, publish, save_draft
    from policies.tenants.enrolment import enrol
    from policies.tenants.tokens import issue_token

    with transaction.atomic():
        members = [enrol(org, f"team-{n}", f"dev-{n}@example.com") for n in range(teams)]
        if rules:
            source = json.dumps({"name": "house", "rules": [rule(n) for n in range(rules)]})
            stored = save_draft(members[0].organization, source, actor=None)
            publish(stored, actor=None)
            for member in members:
                assign(stored, member.team, actor=None)
        return [issue_token(member, "hook", "bench", actor=None)[1] for member in members]


if __name__ == "__main__":
    django.setup()
    print(json.dumps(seed(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
