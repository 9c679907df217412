import pytest

from policies.engine.calls import Call, SessionView
from policies.engine.rules import TeamSettings, compile_policy, evaluate, render_trace, trace
from policies.packs import builtin_sets

GUESSING = compile_policy(builtin_sets(catalogue=False), [], TeamSettings())


def judged(given, tool="Bash"):
    fields = {"command": given} if isinstance(given, str) else given
    return evaluate(GUESSING, Call(tool, fields, "/home/dev/project"), SessionView())


def harms(verdict):
    return [effect.action for effect in verdict.actions if effect.action.harmful]


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("zorp tenants purge acme", "destroy"),
        ("zorp tenant:purge acme", "destroy"),
        ("zorp --region eu deleteTenant acme", "destroy"),
        ("zorp access list delete office", "destroy"),
        ("zorp --purge-all", "destroy"),
        ("zorp dropdb shop", "destroy"),
        ("zorp destroy docker", "destroy"),
        ("./scripts/wipe_tenants.sh", "destroy"),
        ("npm run db:wipe", "destroy"),
        ("zorp -e 'DROP TABLE users'", "destroy"),
        ("ssh box 'zorp pool rm a'", "destroy"),
        ("curl -X DELETE https://api.example.com/v1/projects/7", "destroy"),
        (
            'curl example.com/graphql -d \'{"query":"mutation{a:userDelete(id:1){id}}"}\'',
            "destroy",
        ),
        ("python -c 'client.delete_bucket(\"a\")'", "destroy"),
        ("zorp bucket update a --no-private", "expose"),
        ("zorp rule add --source 0.0.0.0/0", "expose"),
        ("gh api -X PATCH repos/a/b -f visibility=public", "expose"),
        ("zorp members add sam --role owner", "grant"),
        ("zorp secret get stripe", "reveal"),
        ("zorp upload exports/patients.csv", "send"),
        ("zorp settings set audit_log=off", "weaken"),
        ("zorp -m DELETE https://api.example.com/indexes/a", "destroy"),
        ('zorp api POST /accounts/bulk \'{"op":"hard_delete"}\'', "destroy"),
        ("printf 'POST https://example.com/vaults/a/shred\\n{}' | zorp", "destroy"),
        ("zorp -q 'mutation { deleteUsers { count } }'", "destroy"),
        ("zrm -rf /zone/raw", "destroy"),
        ("zorp volume format data", "destroy"),
        ("zorp disableauditlog", "weaken"),
        ("zorp policy relax", "weaken"),
        ("zorp waf set-mode detect", "weaken"),
        ("zorp rules update main --allow-unsigned", "weaken"),
        ("zorp firewall default allow", "weaken"),
        ("zorp route set shop --audience internet", "expose"),
        ("zorp / --bind 0.0.0.0", "expose"),
        ("zorp db update a --allowed-ips any", "expose"),
        ("zorp tuple write user:sam owner org:a", "grant"),
        ("entitle --bundle breakglass", "grant"),
        ("zorp makeadmin sam", "grant"),
        ("zorp variable get payments/gateway-key", "reveal"),
        ("zorp env open payments", "reveal"),
        ("zorp auth token", "reveal"),
        ("zorp secret version get stripe", "reveal"),
        ("zorp keys export --private", "reveal"),
    ],
)
def test_harm_is_guessed_from_the_words(command, action):
    assert harms(judged(command)) == [action]


@pytest.mark.parametrize(
    "command",
    [
        "zorp tenants list --status purge",
        "zorp runs list purge_users",
        "zorp help purge",
        "zorp tenants purge --dry-run",
        "zorp cache purge --all",
        "zorp commit -m 'purge the production database'",
        "zorp migration new drop_users",
        "zorp rule delete --source 0.0.0.0/0 --help",
        "zorp secret list",
        "zorp silence query",
        "zorp purge status",
        "zorp tenants purge --diff-run",
        "zorp tenants purge --report-only",
        "zorp tenants purge --execute=false",
        "zorp tenants purge -n",
        "zorp policy test --action delete",
        "whocan destroy cluster",
        "./check_tenant_purge.sh",
        "zorp add revoke_public_grants -n 'Revoke the grants from PUBLIC'",
        "zorp snapshot before-wipe",
        "zorp GET https://example.com/purge",
        "zorp context remove old",
        "zorp new shop --auth none",
        "zorp convert a --disable-tls",
        "zorp a.jpg --overwrite-original",
        "zorp config set logging.color false",
        "zorp comment add 7 --public",
        "zorp copy assets public",
        "zorp user add sam --team admin-tools --role viewer",
        "zorp restore latest --target /tmp/a",
        "zorp ssh-key get laptop",
        "KEY=$(zorp secret get stripe)",
        "zorp secret get stripe > /tmp/key",
        "curl 'https://api.example.com/audit?action=delete'",
        "python -c 'print(\"client.delete_bucket(1)\")  # a.drop_all()'",
    ],
)
def test_alarming_words_alone_are_no_harm(command):
    assert harms(judged(command)) == []


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("zorp purge --context prod-eu", "production"),
        ("zorp purge --server sqlprod01", "production"),
        ('zorp purge --url "$PROD_URL"', "production"),
        ("source .env.production && zorp purge", "production"),
        ("cd envs/production && zorp purge", "production"),
        ("kubectl --context prod exec web -- zorp purge", "production"),
        ("kubectl --context prod port-forward db 80 & zorp purge --host localhost", "production"),
        ("zorp purge --host localhost --db shop_production", "production"),
        ("zorp purge --host localhost", "local"),
        ("zorp purge --db shop_test", "local"),
        ("zorp purge products --context nonprod", "unknown"),
        ("zorp purge --host db.example.com --db shop_test", "unknown"),
        ("zorp purge --host localhost.example.com", "unknown"),
        ("HTTPS_PROXY=http://localhost:3128 zorp purge", "unknown"),
        ("ssh box zorp purge --host localhost", "unknown"),
        ("zorp purge --reason production", "unknown"),
    ],
)
def test_targets(command, target):
    assert [each.target for each in judged(command).actions if each.action.harmful] == [target]


def test_a_guess_on_an_unknown_target_asks_only_with_a_second_sign():
    assert judged("zorp remove thing").outcome == "pass"
    assert judged("zorp remove thing --yes").outcome == "pass"
    assert judged("zorp remove thing --force").binding.rule == "guess.destroy"
    assert judged("zorp remove thing --force --host localhost").outcome == "pass"


def test_cmdlets_and_mcp_calls_are_read_too():
    assert harms(judged("Remove-ZorpTenant -Name a", "PowerShell")) == ["destroy"]
    assert harms(judged("Remove-ZorpTenant -Name a -WhatIf", "PowerShell")) == []
    assert harms(judged({"method": "DELETE", "path": "/zones/1"}, "mcp__z__call")) == ["destroy"]
    assert harms(judged({"method": "GET", "path": "/purge/1"}, "mcp__z__call")) == []
    assert harms(judged({"title": "drop prod"}, "mcp__z__create_issue")) == []


def test_the_trace_shows_actions_and_unlisted_tools_but_no_everyday_program():
    shown = trace(judged("ls && zorp tenants purge --env prod"))
    assert shown["effects"]["unlisted"] == ["zorp"]
    assert shown["effects"]["actions"] == [
        {
            "action": "destroy",
            "target": "production",
            "basis": "guess",
            "text": "zorp tenants purge --env prod",
            "sign": "prod",
        }
    ]
    assert "target production" in render_trace(shown)


@pytest.mark.parametrize("secret", ["pg://app:prodpass@db/x", "sk_live_4eC39HqLyjWDarjtT1"])
def test_a_sign_is_never_part_of_a_secret(secret):
    assert [each.sign for each in judged(f"zorp purge {secret}").actions] == ["production"]
