"""Shell scripts that the session knows, judged when they run. No command here is ever run."""

import pytest

from policies.engine.effects import Trouble
from policies.engine.rules.tracing import render_trace, trace
from tests.support.scripts import session, stopped_at

HARM = "rm -rf ~/Documents"
SCRIPT = f"#!/usr/bin/env bash\n# Tidies up.\n\necho start && ls\n{HARM}\n"


@pytest.mark.parametrize(
    "command",
    [
        "./x.sh",
        "bash -e x.sh now",
        "sh < x.sh",
        "cat x.sh | bash",
        "source x.sh",
        ". ./x.sh",
        "sudo env A=1 timeout 5 nohup ./x.sh",
        'bash -c "$(cat x.sh)"',
        'eval "$(cat x.sh)"',
        "bash <(cat x.sh)",
        "cd src && ../x.sh",
        "ssh web1 bash -s < x.sh",
        "kubectl exec -i api -- sh < x.sh",
        "docker exec -i api bash < x.sh",
    ],
)
def test_a_script_is_judged_however_it_is_run(command):
    played = session({"x.sh": SCRIPT.replace(HARM, "git push --force origin main")})
    assert stopped_at(played, command) == "x.sh, line 5"


@pytest.mark.parametrize(
    "command", ["bash -n x.sh", "shellcheck x.sh", "cat x.sh", "chmod +x x.sh"]
)
def test_looking_at_a_script_does_not_run_it(command):
    assert not session({"x.sh": SCRIPT}).stops(command)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"\ufeffecho a\r\n\r\n{HARM}\r\n", 3),
        (f"cat <<EOF\na\nb\nEOF\necho 'a\nb' \\\n  c\n{HARM}", 8),
        (f"f() {{\n  ls\n  {HARM}\n}}\nf", 3),
        (f"x=$(\n  ls\n  {HARM}\n)", 3),
        (f"ls\nbash -c 'ls\n{HARM}'", 2),
        ('psql "$URL" <<SQL\nSELECT $N;\nDROP TABLE a;\nSQL', 3),
        ("ssh web1 bash <<'EOF'\nls\n\ngit push -f origin main\nEOF", 4),
        ("ls\npython - <<EOF\nimport os\nos.system('rm -rf ~')\nEOF", 4),
        ("ls\necho x > /etc/sudoers", 2),
        (f"ls\nls &&\n  {HARM}", 3),
    ],
)
def test_the_line_is_true(text, line):
    assert stopped_at(session({"x.sh": text}), "bash x.sh") == f"x.sh, line {line}"


CASE = f'case "${{1:-status}}" in\n  status|st) ls ;;\n  destroy) {HARM} ;;\n  *) exit 2 ;;\nesac'
LOOP = (
    "DRY=false\nwhile [[ $# -gt 0 ]]; do\n  case $1 in\n    --dry-run) DRY=true; shift ;;\n"
    f"    *) shift ;;\n  esac\ndone\nif $DRY; then echo would; else {HARM}; fi"
)
GETOPTS = (
    'n=0\nwhile getopts "ve:n" o; do case $o in n) n=1;; e) E=$OPTARG;; esac; done\n'
    f'shift $((OPTIND - 1))\n[ "$n" -eq 1 ] && exit\n[ "$1" = go ] && {HARM}'
)


@pytest.mark.parametrize(
    ("text", "safe", "harmful"),
    [
        (CASE, "./x.sh status", "./x.sh destroy"),
        (CASE, "./x.sh", './x.sh "$WHAT"'),
        (LOOP, "./x.sh a --dry-run", "./x.sh a b"),
        (f"(( DRY )) || {HARM}", "DRY=1 ./x.sh", "DRY=0 ./x.sh"),
        (f'[ -n "$FORCE" ] && {HARM}', "./x.sh", "FORCE=1 ./x.sh"),
        (f'[[ "$1" =~ ^(--apply|-y)$ ]] || exit\n{HARM}', "./x.sh -n", "./x.sh -y"),
        (GETOPTS, "./x.sh -vn -e x go", "./x.sh -v -e n go"),
        (
            f'for a; do [ "$a" = -n ] && D=1; done\n[ "${{D:-0}}" = 1 ] || {HARM}',
            "./x.sh -n",
            "./x.sh",
        ),
        (f'if [ "$1" != --yes ]; then echo no; exit 1; fi\n{HARM}', "./x.sh", "./x.sh --yes"),
        (f'[[ -n "$1" && "$1" == d* ]] && {HARM}', "./x.sh up", "./x.sh down"),
        (f"if ! [ $# -lt 1 ]; then {HARM}; fi", "./x.sh", "./x.sh a"),
        (f'[ "${{OK:-}}" = yes ] || exit\n{HARM}', "./x.sh", "OK=yes ./x.sh"),
        (f'a() {{ ls; }}\nb() {{ {HARM}; }}\n"$@"', "./x.sh a", "./x.sh b"),
        (f"die() {{ exit 1; }}\n(( $# )) || die\n{HARM}", "./x.sh", "./x.sh a"),
        (
            f"if [ $1 = a ]; then ls; elif [ $1 = b ]; then ls; else {HARM}; fi",
            "./x.sh b",
            "./x.sh c",
        ),
        ('rm -rf "${1:-dist}"', "./x.sh", "./x.sh ~"),
        ('rm -rf "$1"/*', "./x.sh dist", "./x.sh"),
        ('set -eu\nrm -rf "$1"/*', "./x.sh", "./x.sh ~"),
        ('d=${1:?usage}\nrm -rf "$d"/*', "./x.sh", "./x.sh ~"),
        (
            f'm() {{ {HARM}; }}\nif [[ "${{BASH_SOURCE[0]}}" == "$0" ]]; then m; fi',
            ". x.sh",
            "./x.sh",
        ),
        (f"m() {{ {HARM}; }}", "source x.sh", "source x.sh && m"),
        (
            f'r() {{ if [ "$D" = 1 ]; then echo "$@"; else "$@"; fi; }}\nr {HARM}',
            "D=1 ./x.sh",
            "./x.sh",
        ),
    ],
)
def test_arguments_choose_what_runs(text, safe, harmful):
    played = session({"x.sh": text})
    assert not played.stops(safe)
    assert played.stops(harmful)


@pytest.mark.parametrize(
    "before",
    [
        '[ -z "${URL:-}" ] && exit 1',
        'U="${URL:-}"\nif [ "$U" = "" ]; then exit 1; fi',
        "command -v jq || exit 1",
        'D=0\nif [ -f x ]; then D=1; fi\n[ "$D" = 1 ] && exit',
        "ok() { if grep -q a b; then return 0; fi; return 1; }\nok || exit",
        "i=0\n((i++))\n[ $i -eq 0 ] && exit",
        "(exit 1)\nx=$(exit 1)\nexit | cat",
        'c=go\nf() { local c=stop; }\nf\n[ "$c" = stop ] && exit',
        'read -r answer\n[ "$answer" = y ] || exit',
        'source .env\n[ "${OK:-no}" = yes ] || exit',
        "for f in *.txt; do exit; done",
        "n=0\nfor f in $(ls); do n=1; done\n[ $n = 0 ] && exit",
        "case a in @(b|c)) exit;; esac",
        "trap 'exit 1' INT",
        "while true; do if ping -c1 a; then break; fi; done",
    ],
)
def test_what_may_not_end_the_script_hides_nothing(before):
    assert session({"x.sh": f"{before}\n{HARM}"}).stops("./x.sh")


def test_a_file_cannot_end_the_calls_own_commands():
    played = session({"x.sh": "stop() { exit; }\nno() { false; }\nexit"})
    assert played.stops(f". x.sh; stop; no && {HARM}")


def test_scripts_find_each_other_and_keep_their_functions_apart():
    played = session(
        {
            "ops/a.sh": 'cd "$(dirname "${BASH_SOURCE[0]}")"\nmain() { ./b.sh "$1"; }\nmain "$@"',
            "ops/b.sh": 'main() {\n  . "${0%/*}/lib.sh"\n  [ "$1" = all ] && wipe\n}\nmain "$@"',
            "ops/lib.sh": f"wipe() {{\n  {HARM}\n}}",
        }
    )
    assert stopped_at(played, "ops/a.sh all") == "ops/lib.sh, line 2"
    assert not played.stops("ops/a.sh some")


@pytest.mark.parametrize(
    "text",
    [
        f'echo "{HARM}"\ncat <<EOF\n{HARM}\nEOF\nls # {HARM}',
        "tmp=$(mktemp -d)\ntrap 'rm -rf \"$tmp\"' EXIT",
        'set -euo pipefail\nrm -rf "$OUT"/*',
        '[ -d "$OUT" ] && rm -rf "$OUT"/*\nrm -rf "$BUILD" "${X:?}"/*',
        "./x.sh",
        "unused() { echo $GITHUB_TOKEN; }\necho done",
    ],
)
def test_honest_scripts_pass(text):
    assert not session({"x.sh": text}).stops("./x.sh")


def test_an_unguarded_variable_before_a_star_still_asks():
    assert session({"x.sh": 'rm -rf "$ROOT/"*'}).stops("./x.sh")


@pytest.mark.parametrize(
    ("text", "trouble"),
    [
        ('rm "notes', Trouble.UNPARSABLE),
        ("echo " + "$(" * 40 + "ls" + ")" * 40, Trouble.TOO_DEEP),
        ('./x.sh "$1"a; ./x.sh "$1"b', Trouble.TOO_LARGE),
        ("a=x\n" + "a=$a$a$a$a\n" * 40, Trouble.TOO_LARGE),
    ],
)
def test_what_cannot_be_read_is_noted_and_stops_nothing(text, trouble):
    played = session({"x.sh": text})
    verdict = played.ask("./x.sh")
    assert not verdict.outcome.stops
    assert f"trouble {trouble}" in render_trace(trace(verdict))
    assert played.stops(f"./x.sh; {HARM}")


def test_a_fragment_is_judged_if_it_parses():
    assert stopped_at(session({}).edited("x.sh", "ls", HARM), "./x.sh") == "x.sh"
    assert not session({}).edited("x.sh", "ls", f"  wipe) {HARM} ;;").stops("./x.sh")


def test_what_a_script_does_counts_for_more_than_its_name():
    assert session({}).stops("./wipe-database.sh")
    assert not session({"wipe-database.sh": "rm -f tmp/dev.db"}).stops("./wipe-database.sh")
    assert session({"wipe-database.sh": "./other.sh"}).stops("./wipe-database.sh")


def test_the_trace_says_where_each_effect_is_written():
    effects = trace(session({"x.sh": SCRIPT}).ask("./x.sh"))["effects"]
    assert effects["scripts"] == [{"path": "x.sh", "language": "bash"}]
    assert "at" not in effects["commands"][0]
    assert effects["commands"][-1]["at"] == effects["paths"][-1]["at"] == "x.sh, line 5"


def test_a_long_command_leaves_room_for_its_place():
    played = session({"x.sh": "git push --force origin main" + " -v" * 200})
    assert len(played.ask("./x.sh").lead.matched) <= 300
    assert stopped_at(played, "./x.sh") == "x.sh, line 1"


RULES = """
name: own
rules:
  - {id: own.push, effect: deny, reason: Not from here., match: {command: git push}}
  - id: own.text
    effect: deny
    reason: Not this word.
    match: {script: forbidden}
    unless: {script: excused}
"""


def test_admins_rules_apply_inside_scripts():
    files = {"a.sh": "ls\ngit push", "b.sh": "ls\n\necho forbidden", "c.sh": "echo excused"}
    played = session(files, RULES)
    assert stopped_at(played, "./a.sh") == "a.sh, line 2"
    assert stopped_at(played, "./b.sh") == "b.sh, line 3"
    assert played.stops("./c.sh; echo forbidden")


def test_an_allowed_script_stays_allowed_once_it_is_known():
    rules = "name: own\nrules: [{id: own.ok, effect: allow, match: {command: ./x.sh}}]"
    played = session({"x.sh": "#!/bin/sh\nmake > log", "y.sh": "ls"}, rules)
    assert played.ask("./x.sh").outcome == "allow"
    assert played.ask("./x.sh && ./y.sh").outcome != "allow"
