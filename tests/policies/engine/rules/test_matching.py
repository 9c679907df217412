import json

import pytest

from policies.engine.calls import Call, SessionView
from policies.engine.rules import (
    Layer,
    TeamSettings,
    compile_policy,
    evaluate,
    load_policy_set,
    render_trace,
    trace,
)
from policies.engine.rules.tracing import shorten

CWD = "/home/dev/project"


def judge(rules, call, session=None, **settings):
    if isinstance(call, str):
        call = Call("Bash", {"command": call}, CWD)
    policy_set = load_policy_set(f"name: t\nrules: [{rules}]")
    policy = compile_policy([], [Layer(policy_set)], TeamSettings(**settings))
    return evaluate(policy, call, session or SessionView())


def deny(body):
    return f"{{id: r, effect: deny, {body}}}"


def tool(name, client="generic", **arguments):
    return Call(name, arguments, CWD, client=client)


GIT_LIST = "match: {command: git}, unless: {command: [git status, git diff]}"
HOST_LIST = "match: {host: '*'}, unless: {host: ['*.ok.test', ok.test]}"
MCP_LIST = "match: {mcp: '*'}, unless: {mcp: [docs, github/get_*]}"
SHELL_LIST = "match: {tool: Bash}, unless: [{command: ls}, {command: pwd}]"


@pytest.mark.parametrize(
    ("body", "matching", "passing"),
    [
        ("match: {command: git push -f}", "sudo git -C x push o --force", "git stash push -f"),
        (
            "match: {command: kubectl apply -n prod}",
            "kubectl --namespace=prod apply",
            "kubectl apply",
        ),
        ("match: {command: ship it --env prod}", "ship --env=prod it", "ship it --env dev"),
        ("match: {command: ship it}", "ship --env prod it", "ship not it"),
        ("match: {command: make ** deploy|release}", "make a release", "make released"),
        (
            "match: {command: Stop-Service -Name db -Force}",
            tool("PowerShell", command="stop-service -force -name DB"),
            tool("PowerShell", command="Stop-Service -Name web -Force"),
        ),
        ("match: {command: make $}", "make", "make test"),
        ("match: {command: 'mkfs.*'}", "mkfs.xfs a", "mkfs a"),
        ("match: {command: make, env: {STAGE: prod*}}", "STAGE=prod1 make", "STAGE=dev make"),
        ("match: {command: curl, host: a.test}", "curl a.test", "curl b.test; wget a.test"),
        (GIT_LIST, "git status && git push", "git status && git diff && ls"),
        (HOST_LIST, "curl https://ok.test https://ok.test.evil.test", "curl https://a.ok.test"),
        ("match: {command: curl}, unless: {host: ok.test}", "curl ok.test b.test", "curl ok.test"),
        (SHELL_LIST, "ls; id", "ls; pwd"),
        (MCP_LIST, tool("mcp__github__delete_repo"), tool("mcp__github__get_issue")),
        (MCP_LIST, tool("mcp__docs2__find"), tool("mcp__docs__find")),
        ("match: {mcp: {server: db, tool: drop*}}", tool("mcp__db__drop_a"), tool("mcp__db__get")),
        (
            "match: {mcp: db, arguments: {q.sql: '(?i)^drop'}}",
            tool("mcp__db__run", q=[{"sql": "DROP x"}]),
            tool("mcp__db__run", q={"sql": "select 'drop'"}),
        ),
        ("match: {tool: Bash}", tool("run_shell_command", command="ls"), tool("mcp__a__bash")),
        ("match: {mcp: my-db/wipe-all}", tool("mcp__my_db__wipe_all"), tool("mcp__mydb__wipe_all")),
        ("match: {mcp: {server: my_db}}", tool("mcp__my-db__a"), tool("mcp__my-db-2__a")),
        ("match: {tool: mcp__db__a-b}", tool("mcp__db__a_b"), tool("mcp__db__axb")),
        ("match: {mcp: 'db/v[1-3]'}", tool("mcp__db__v2"), tool("mcp__db__v_")),
        ("match: {mcp: db.drop*}", tool("mcp__db__drop_a"), tool("mcp__db__get")),
        ("match: {tool: Edit|Write}", tool("write_file", path="a"), tool("TodoWrite")),
        ("match: {tool: 'Notebook.*'}", tool("NotebookEdit"), tool("Edit")),
        ("match: {tool: '^mcp__'}", tool("mcp__a__b"), tool("Read")),
        ("match: {tool: 'GrokBuild:bash'}", tool("bash", "grok", command="ls"), "ls"),
        ("match: {tool: 'GrokBuild:bash'}", tool("GrokBuild:bash", command="ls"), "ls"),
        ("match: {tool: MCPTool(a__*)}", tool("mcp__a__b"), tool("mcp__ab__c")),
        ("match: {writes: 'infra/**'}", "cd infra; echo > a/b.tf", "echo > x/infra/b.tf"),
        ("match: {writes: ['*.lock', '!a.lock']}", "echo > x/B.LOCK", "echo > a.lock; cat b.lock"),
        ("match: {reads: 'payroll.csv'}", "cat pay*", "cat *.csv"),
        ("match: {reads: 'hr/pay.csv'}", "grep -r x hr", "grep -r x ."),
        ("match: {deletes: 'data/prod/**'}", "rm -rf data", "rm -rf data/dev"),
        ("match: {deletes: 'data/prod/**'}", "rm -rf .", "find . -name '*.pyc' -delete"),
        ("match: {reads: ~/.x}", "cat /home/other/.x", "cat .x"),
        (r"match: {writes: 'D:\Data\**'}", tool("Write", file_path="d:/data/a"), "echo > a"),
        ("match: {writes: '**'}, unless: {writes: 'src/**'}", "tee src/a b", "tee src/a"),
        ("match: {content: TODO}", tool("Write", file_path="a", content="\ud800TODO"), "echo TODO"),
        ("match: {reads: a, writes: b}", "cat a; echo > b", "cat a"),
        ("match: {statement: drop *}", "psql -c 'drop view a'", "psql -c 'select 1'"),
        ("match: {command: ls}, when: size(command.args) > 1", "ls; ls a b", "ls a; ls b"),
        ("match: {reads: '**'}, when: 'path.lowerAscii().matches(\"a+$\")'", "cat bA", "cat ab"),
        ("match: {tool: x}, when: has(input.n) && input.n > 5", tool("x", n=6), tool("x")),
    ],
)
def test_a_rule_tells_calls_apart(body, matching, passing):
    assert judge(deny(body), matching).outcome == "deny"
    assert judge(deny(body), passing, on_error="deny").outcome == "pass"


@pytest.mark.parametrize(
    "body",
    [
        "match: {command: ls, marks: secret-read, recent: {denied: {at_least: 2, within: 60}}}",
        'match: {command: ls}, when: \'"secret-read" in session.marks && count("denied", 60) > 1\'',
    ],
)
def test_a_rule_can_test_the_session(body):
    def outcome(marks, ages):
        return judge(deny(body), "ls", SessionView((), marks, {"denied": ages})).outcome

    assert outcome({"secret-read"}, [1, 59.5]) == "deny"
    assert outcome({"secret-read"}, [1, 61]) == "pass"
    assert outcome(set(), [1, 2]) == "pass"
    away = judge(deny(body), "ls", SessionView(available=False), on_error="deny")
    assert away.outcome == "pass"
    assert "Stepped aside" in away.notes[0].text


ALLOWS = (
    "{id: a, effect: allow, match: {command: [npm test, echo, tee]}},"
    "{id: b, effect: allow, match: [{command: git status}, {command: curl, host: ok.test}]},"
    "{id: c, effect: allow, match: {writes: 'docs/**'}}"
)


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        ("npm test && git status 2>/dev/null", "allow"),
        ("echo a > docs/a.md", "allow"),
        ("echo a | tee out.log", "allow"),
        ("curl https://ok.test", "allow"),
        (tool("Write", file_path="docs/a.md", content=""), "allow"),
        ("npm test; id", "pass"),
        ("npm test $(id)", "pass"),
        ("sudo npm test", "pass"),
        ("npm test > ~/.profile", "pass"),
        ("echo a.py > a.py", "pass"),
        ("NODE_OPTIONS=-rx npm test", "pass"),
        ("/tmp/npm test", "pass"),
        ('npm test "', "pass"),
        ("curl https://ok.test https://b.test", "pass"),
        ("curl https://ok.test -o run.sh", "pass"),
        ("cp a docs/a", "pass"),
    ],
)
def test_allow_must_cover_the_whole_call(call, outcome):
    assert judge(ALLOWS, call).outcome == outcome


def test_an_allow_rule_on_trial_completes_no_cover():
    verdict = judge(ALLOWS, "npm test && git status", trial=("b",))
    assert (verdict.outcome, verdict.binding) == ("allow", None)


BROKEN = "{id: broken, effect: ask, match: {command: ls}, when: input.missing == 1}"


def test_a_broken_rule_follows_on_error_and_cancels_nothing():
    verdict = judge(BROKEN + ", {id: a, effect: allow, match: {command: ls}}", "ls")
    assert (verdict.outcome, verdict.notes[0].rule) == ("pass", "broken")
    assert judge(BROKEN, "ls", on_error="deny").outcome == "deny"
    assert judge(f"{BROKEN}, {deny('match: {command: ls}')}", "ls").binding.rule == "r"


def test_a_costly_condition_is_not_run():
    rule = deny("match: {tool: x}, when: 'input.l.exists(a, input.l.exists(b, a + b < 0))'")
    assert judge(rule, tool("x", l=[1, -2])).outcome == "deny"
    padded = judge(rule, tool("x", l=[1] * 5000))
    assert "Overrun" in padded.notes[0].text
    assert padded.outcome == "deny"  # although `on_error` is `pass`


def test_one_of_two_thousand_rules_is_found():
    kinds = ["command: git sub{}", "writes: 'dir{}/**'", "host: h{}.test", "mcp: s{}"]
    rules = ",".join(
        f"{{id: r{n}, effect: ask, match: {{{kinds[n % 4].format(n)}}}}}" for n in range(2000)
    )
    verdict = judge(rules, "git sub1996 > dir1997/a; curl h1998.test")
    assert [hit.rule for hit in verdict.hits] == ["r1996", "r1997", "r1998"]


def test_the_trace_is_bounded_and_holds_no_file_contents():
    many = trace(judge(deny("match: {command: ls}"), "ls;" * 100))
    assert (len(many["effects"]["commands"]), many["omitted"]) == (40, {"commands": 60})
    written = trace(judge(deny("match: {writes: a}"), tool("Write", file_path="a", content="pvt")))
    assert "pvt" not in json.dumps(written)
    text = render_trace(json.loads(json.dumps(written)))
    assert "deny by r (t@0)" in text
    assert f"write {CWD}/a" in text


def test_text_is_cut_between_words_and_outside_quotes():
    assert shorten("login --token abcdefgh", 18) == "login --token …"
    assert shorten("login --password 'two words here'", 29) == "login --password …"
    assert shorten("a" * 50, 10) == "…"
